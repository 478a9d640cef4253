/** Checks Slipway's assumptions against a Proxmox, without changing anything there. */
import { version as slipway } from '../../../package.json';
import { findUnlisted } from '../../engine/observe/files';
import type { Session } from '../../machines/access/session';
import { getVersion, listResources } from '../../proxmox/cluster';
import { getPermissions } from '../../proxmox/permissions';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { checkConsoles } from './consoles';
import { findingOf, type Finding, type DoctorContext } from './finding';
import { checkReplies } from './replies';
import { withoutSecrets, type DoctorReport } from './report';
import {
  checkBridges,
  checkClock,
  checkHosts,
  checkPrivileges,
  checkQuorum,
  checkStorageContent,
  checkStorages,
  checkVersion,
} from './setup';

async function examine({ client }: Session, activity: Activity): Promise<Finding[]> {
  const { signal } = activity;
  const findings: Finding[] = [];
  let context: DoctorContext;
  try {
    activity.status(`Reading ${client.endpoint}`);
    const version = await getVersion(client, signal);
    findings.push(checkVersion({ version }));
    const permissions = await getPermissions(client, signal);
    if (permissions.isEmpty) {
      throw new SlipwayError('The Proxmox user or token has no privileges.', {
        hint: 'A token with privilege separation needs roles of its own, under Datacenter > Permissions.',
      });
    }
    const resources = await listResources(client, signal);
    const unlistedStorages = await findUnlisted(client, resources, signal);
    context = { client, version, permissions, resources, unlistedStorages, signal };
  } catch (error) {
    return [...findings, findingOf('Connection', 'failed', error)];
  }

  findings.push(checkClock(context), checkHosts(context), await checkQuorum(context));
  findings.push(...checkPrivileges(context));
  findings.push(...checkStorages(context), ...checkStorageContent(context));
  findings.push(...(await checkBridges(context)));
  activity.status("Checking Proxmox's replies");
  findings.push(...(await checkReplies(context)));
  activity.status('Opening consoles');
  return [...findings, ...(await checkConsoles(context))];
}

/** Rejects only when it is cancelled. An unreachable Proxmox is reported as a finding. */
export async function runDoctor(session: Session, activity: Activity): Promise<DoctorReport> {
  const { connection, route } = session.settings;
  const findings = withoutSecrets(await examine(session, activity), connection);
  const indirect = (route.jumpHost && 'jump host') ?? (route.guestProxy && 'proxy');
  return {
    ok: findings.every((finding) => finding.verdict !== 'failed'),
    environment: {
      slipway,
      node: process.versions.node,
      platform: `${process.platform} ${process.arch}`,
      login: connection.credentials.kind,
      certificate: connection.fingerprint ? 'pinned' : 'trusted by the system',
      guestRoute: indirect ?? 'direct',
    },
    findings,
  };
}
