/** The refusals, warnings and privileges that follow from the diff. */
import { rootDiskOf } from '../../machines/settings/disk';
import type { Problem } from '../../spec/model';
import { addedDisks, addedNics, changesTo, hasChange, type MachineChange } from '../model/changes';
import type { MatchedMachine } from '../model/machines';
import { forVmOption, onGuest, onStorage, toConnect, type Requirement } from '../model/privileges';
import { impossible, newMachinesOnly, warning } from '../problems';

export function checkChanges(changes: MachineChange[]): Problem[] {
  return changes.flatMap(({ path, impact, summary }) => {
    if (!path) return [];
    return (impact === 'forbidden' ? impossible : newMachinesOnly)(path, summary);
  });
}

export function requirementsOf(desired: MatchedMachine, pool: string | undefined): Requirement[] {
  const { ref, config, record } = desired.existing;
  const grown = hasChange(desired, 'disk') ? rootDiskOf(config)?.storage : undefined;
  const added = addedDisks(desired).map(({ storage = record.settings.storage }) => storage);
  return [
    ...onGuest(
      ref.vmid,
      pool,
      desired.changes.flatMap(({ privileges }) => privileges),
    ),
    ...addedNics(desired).flatMap(toConnect),
    // Proxmox checks the privileges for the old value too.
    ...changesTo(desired, 'vm').flatMap(({ option = '', from, to }) =>
      [from, to].flatMap((value) => (value ? forVmOption(option, String(value)) : [])),
    ),
    ...[grown ?? [], added].flat().flatMap((name) => onStorage(name, 'Datastore.AllocateSpace')),
  ];
}

export function checkGrownDisk({
  machine,
  existing,
  record: wanted,
  changes,
}: MatchedMachine): Problem[] {
  const { origins, path } = machine.entry;
  const { record, config } = existing;
  const [was, is] = [record.settings.diskGiB, wanted.settings.diskGiB];
  const actual = rootDiskOf(config)?.sizeGiB ?? was;
  const staysAsItIs = changes.some(
    ({ setting, impact }) => setting === 'disk' && impact === 'new-machines-only',
  );
  if (staysAsItIs || record.adopted || is < was || actual <= is) return [];
  const message = `The disk of ${record.name} was grown to ${Math.ceil(actual)} GiB in Proxmox, and a disk cannot shrink. Set \`disk\` to that size.`;
  return [warning(origins.diskGiB ?? path, message)];
}
