/** Reads the SSH keys from the machines themselves. */
import { distributionCalled } from '../../distributions/registry';
import { withLinks, type GuestLinks } from '../../engine/connections/guestLinks';
import type { ObservedMachine } from '../../engine/model/machines';
import type { KeyRoute } from '../../engine/steps/keys';
import type { Session } from '../../machines/access/session';
import { readAuthorizedKeys, type AuthorizedKey } from '../../machines/authorizedKeys';
import { hasManagedKeys } from '../../machines/keyRecord';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';

export type MachineKeys = { machine: ObservedMachine } & (
  | { keys: AuthorizedKey[]; route: KeyRoute; fault?: undefined }
  | { keys?: undefined; fault: string }
);

async function readFrom(
  links: GuestLinks,
  machine: ObservedMachine,
  activity: Activity,
): Promise<MachineKeys> {
  const { ssh, stage } = machine.record;
  if (!machine.running) return { machine, fault: 'It is stopped.' };
  // cloud-init may still write the keys of its boot ISO.
  if (!ssh || stage === 'created') return { machine, fault: 'It has not been set up yet.' };
  const faults: string[] = [];
  for (const route of ['ssh', 'proxmox'] as const) {
    try {
      const shell =
        route === 'ssh'
          ? links.shell(machine.record, activity)
          : await links.shellThroughProxmox(machine, activity);
      return { machine, route, keys: await readAuthorizedKeys({ shell, user: ssh.user }) };
    } catch (error) {
      throwIfCancelled(activity.signal);
      faults.push(messageOf(error));
    }
  }
  return { machine, fault: faults.join(' Through Proxmox: ') };
}

export function readMachineKeys(
  session: Session,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<MachineKeys[]> {
  const managed = machines.filter(({ record }) => hasManagedKeys(record));
  if (managed.length > 0) activity.status("Reading the machines' SSH keys");
  return withLinks(session, (links) =>
    Promise.all(managed.map((machine) => readFrom(links, machine, activity))),
  );
}

/** Explains why Slipway cannot read or change the SSH keys of some nodes, if there are any. */
export function unmanagedNodes(
  machines: ObservedMachine[],
): { reason: string; haveKeys: boolean } | undefined {
  const record = machines.find((machine) => !hasManagedKeys(machine.record))?.record;
  if (!record) return undefined;
  const { name, distribution } = record.cluster;
  const remedy = distributionCalled(distribution).lifecycle?.unsupportedChanges?.sshKeys;
  if (remedy)
    return {
      reason: `${name} manages the SSH keys of its nodes itself. ${remedy}`,
      haveKeys: true,
    };
  const reason = `The nodes of ${name} run ${distribution}, which has no SSH. Anyone who has the cluster's secrets controls the nodes.`;
  return { reason, haveKeys: false };
}
