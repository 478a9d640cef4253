/** Starts and gives back an adopted container, which Slipway did not create. */
import { apiName } from '../../distributions/endpoint';
import { distributionCalled } from '../../distributions/registry';
import { enterContainer } from '../../machines/access/proxmoxShell';
import { addAuthorizedKeys, markedKeys, removeManagedKeys } from '../../machines/authorizedKeys';
import {
  formerSettings,
  formerTags,
  keepRecordCopy,
  removeRecord,
  restoreSettings,
  withLinkDown,
} from '../../machines/container/adopted';
import { removeRawKeys } from '../../machines/container/config';
import { disableUnits, removeFootprint, type Footprint } from '../../machines/container/footprint';
import { removeName } from '../../machines/hostsFile';
import { editOwned, readOwned, type OwnedGuest } from '../../machines/owned';
import { findOwned, shutDownMachine, startMachine } from '../../machines/power';
import type { MachineRecord } from '../../machines/record';
import { macOf } from '../../machines/settings/nic';
import type { Shell } from '../../machines/shell';
import { getStatus } from '../../proxmox/guests';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import type { Detail } from '../../support/differences';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { guestLabel, type ObservedMachine } from '../model/machines';
import type { Step, Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { ClusterState } from '../observe/clusterState';
import { removalKey } from './stepOf';

/** Waits for systemd, which misses a shutdown request that arrives before it has started. */
async function enter(
  { session, links }: StepContext,
  guest: OwnedGuest,
  activity: Activity,
): Promise<Shell> {
  const { ref, record, config } = await readOwned(session.client, guest, activity.signal);
  const container = { ...record, mac: macOf(config) ?? record.mac };
  const shell = await enterContainer(links.hostShell(ref.host, activity), container, activity);
  const wait = {
    what: `systemd to start in ${record.name}`,
    code: 'no-answer' as const,
    timeoutMs: 2 * MINUTE,
    hint: 'Check its console, then run the same command again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    const { exitCode, stderr } = await shell.attempt(['systemctl', 'daemon-reload']);
    return exitCode === 0 ? shell : new NotYet(stderr);
  });
}

async function isRunning(
  { session }: StepContext,
  { ref }: OwnedGuest,
  { signal }: Activity,
): Promise<boolean> {
  return (await getStatus(session.client, ref, signal)).status === 'running';
}

/** The hostname and raw LXC keys take effect only at a start. Then this installs the SSH keys. */
export async function startAdopted(
  spec: ClusterSpec,
  guest: OwnedGuest,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { client } = context.session;
  if (await isRunning(context, guest, activity)) {
    await enter(context, guest, activity);
    await shutDownMachine(client, guest, activity);
  }
  await startMachine(client, guest, activity);
  const shell = await enter(context, guest, activity);
  await keepRecordCopy(shell, guest.record);
  const { publicKey } = (await context.secrets(spec, activity)).logins;
  const keys = [publicKey, ...markedKeys(spec.ssh.authorizedKeys)];
  await addAuthorizedKeys({ shell, user: shell.user }, keys);
}

function footprintOf({ name, cluster, ssh }: MachineRecord): Footprint {
  const { footprint } = distributionCalled(cluster.distribution);
  // Slipway installs nothing before it records the host key, so these files would be the owner's.
  if (footprint) return ssh ? footprint : { ...footprint, units: [], paths: [], links: [] };
  throw new SlipwayError(
    `This Slipway release cannot remove ${cluster.distribution} from ${name}.`,
    {
      hint: 'Use the release of Slipway that adopted the container.',
    },
  );
}

/** Each part is idempotent, and the record is removed last. */
async function giveBack(
  spec: ClusterSpec,
  guest: OwnedGuest,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { client } = context.session;
  const { signal } = activity;
  const { ref, record } = guest;
  const footprint = footprintOf(record);
  await editOwned(client, guest, () => ({ record: { leaving: true } }), signal);
  if (!(await isRunning(context, guest, activity))) {
    // A node that was stopped to keep it out of the cluster would rejoin when it starts.
    await editOwned(
      client,
      guest,
      ({ config }) => ({ params: { net0: withLinkDown(config.net0, true) } }),
      signal,
    );
    await startMachine(client, guest, activity);
  }
  await disableUnits(await enter(context, guest, activity), footprint);

  await shutDownMachine(client, guest, activity);
  await removeRawKeys(
    context.links.hostShell(ref.host, activity),
    ref.vmid,
    record.adopted?.rawKeys ?? [],
    activity,
  );
  await restoreSettings(client, guest, activity);
  await startMachine(client, guest, activity);

  const shell = await enter(context, guest, activity);
  activity.status("Removing Kubernetes and Slipway's files");
  await removeName(shell, apiName({ spec }));
  await removeManagedKeys({ shell, user: shell.user });
  for (const link of await removeFootprint(shell, footprint)) {
    activity.warn(
      `${link} in container ${ref.vmid} is a symbolic link, so Slipway did not delete the node's files that it points to. Delete them yourself, because they may include the cluster's keys.`,
    );
  }
  await removeRecord(client, guest, activity);
}

export function rawKeyDetails(lines: string[], side: 'from' | 'to'): Detail[] {
  return lines.map((line) => {
    const [key = '', value = ''] = line.split(/: ?(.*)/);
    return { key, [side]: value };
  });
}

/** Replaces the deletion step and uses its key, so that it runs at the same point. */
export function givingBack(spec: ClusterSpec, machine: ObservedMachine, state: ClusterState): Work {
  const { ref, record, config } = machine;
  const step: Step = {
    key: removalKey('delete', machine),
    title: 'Reset the container and give it back',
    machine: record.name,
    async run(context, activity) {
      const current = await findOwned(context.session.client, machine, activity.signal);
      if (current) await giveBack(spec, current, context, activity);
    },
  };
  const volumes = state.deletions?.localVolumes?.filter(({ nodes }) => nodes.includes(record.name));
  const claims = (volumes ?? record.localVolumes ?? []).map(({ claim }) => claim);
  const summary = [
    `${guestLabel(record)} on ${ref.host} is given back instead of deleted: remove ${record.cluster.distribution} and Slipway's files and keys, and restart it with its former settings`,
    ...(claims.length > 0
      ? [`the cluster loses the local volumes of ${listInWords(claims)}, but their files are kept`]
      : []),
  ].join('; ');
  const tags = { key: 'tags', from: config.tags, to: formerTags(machine) };
  const details = [
    ...formerSettings(machine),
    ...(tags.from === tags.to ? [] : [tags]),
    ...rawKeyDetails(record.adopted?.rawKeys ?? [], 'from'),
  ];
  return { changes: [{ action: 'delete', target: record.name, summary, details }], steps: [step] };
}
