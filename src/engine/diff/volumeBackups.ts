/** Warnings about Proxmox's backups of the volumes. */
import { restoredCopies } from '../../addons/csi/volumes';
import { backsUpGuest, type JobCandidate } from '../../proxmox/jobs';
import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { hostOf, type DesiredMachine, type ObservedMachine } from '../model/machines';
import type { Observation } from '../observe/observe';
import { warning } from '../problems';

const PATH = ['addons', 'proxmoxCsi'];

/** The user owns the backup jobs, so Slipway only reports nodes that no job covers. */
export function checkBackupJobs(
  spec: ClusterSpec,
  nodes: DesiredMachine[],
  { addons, resources }: Observation,
): Problem[] {
  const jobs = addons.csi?.backupJobs;
  if (!jobs) return [];
  const candidate = (node: DesiredMachine): JobCandidate => {
    const { vmid } = node.record;
    const listed = node.existing && resources.guests.find((guest) => guest.vmid === vmid);
    return { vmid, host: hostOf(node), pool: listed ? listed.pool : spec.proxmox.pool };
  };
  const names = nodes
    .filter((node) => !jobs.some((job) => backsUpGuest(job, candidate(node))))
    .map(({ machine }) => machine.name);
  if (names.length === 0) return [];
  const message = `No Proxmox backup job includes ${listInWords(names, 'or')}, so volumes that are attached there will not be backed up. Add a job under Datacenter > Backup. A job for \`proxmox.pool\` also covers nodes that you add later.`;
  return [warning(PATH, message)];
}

/** Undefined unless the machine was restored in Proxmox with volumes attached. */
export function describeRestoredCopies(machine: ObservedMachine): string | undefined {
  const slots = restoredCopies(machine).map(({ slot }) => slot);
  if (slots.length === 0) return undefined;
  return `${machine.record.name} was restored in Proxmox, and has copies of volumes as ${listInWords(slots)}. Data that pods write to a copy never reaches the volume. Drain the node, then detach those disks in Proxmox.`;
}

export function checkRestoredNodes(machines: ObservedMachine[]): Problem[] {
  return machines
    .flatMap((machine) => describeRestoredCopies(machine) ?? [])
    .map((message) => warning(PATH, message));
}
