/** The three ways to create a guest: from a disk image, from a template, or as a container. */
import { deleteBootIso } from '../../machines/bootIso';
import { createFromTemplate } from '../../machines/container/create';
import { afterInstalling, revocationsOf } from '../../machines/keyRecord';
import type { OwnedGuest } from '../../machines/owned';
import { writeRecord } from '../../machines/record';
import { taskOptions } from '../../machines/taskOptions';
import { checkImageFits, createFromImage } from '../../machines/vm/create';
import { diskFormat } from '../../machines/vm/hardware';
import { cloneVm } from '../../proxmox/clone';
import { withoutPrefix } from '../../spec/addresses';
import { networkOf } from '../../spec/networks';
import { formatBytes, MIB, plural } from '../../support/format';
import { guestLabel, holdsSecrets, type ClusterScope, type NewMachine } from '../model/machines';
import type { CloneRoute } from '../model/placement';
import type { Change, Step, Work } from '../model/plan';
import { extraHardwareOf, makeBootIso } from './bootMedia';
import { imageKey, creationInputs } from './files';
import { VmidTakenError, withFreeVmid, type CreateJob } from './freeVmid';
import { creationQueue } from './queues';
import { stepOf, withInputs } from './stepOf';

function imageVolidOf({ desired: { placement }, context }: CreateJob): string {
  return placement.imageFile ?? context.image(imageKey(placement));
}

async function fromImage(job: CreateJob): Promise<OwnedGuest> {
  const { scope, desired, context, activity } = job;
  const { client } = context.session;
  const { placement, record } = desired;
  const host = placement.host.name;
  const imageVolid = imageVolidOf(job);
  await checkImageFits(client, { record, host, imageVolid }, activity.signal);

  // Upload the ISO first, so that a VM never exists without the host key that its record names.
  // An ISO that holds secrets is uploaded later, when the VM can boot.
  const fileStorage = placement.fileStorage.name;
  const iso = holdsSecrets(desired)
    ? undefined
    : await makeBootIso(scope, desired, { host, fileStorage }, context, activity);
  const isoVolid = iso?.isoVolid;
  const importDisk = (): Promise<OwnedGuest> => {
    activity.status(`Waiting for ${host} to import the disk`);
    const request = {
      record: iso ? { ...record, ssh: iso.media.ssh } : { ...record, unseeded: { fileStorage } },
      host,
      pool: scope.cluster.spec.proxmox.pool,
      extraHardware: extraHardwareOf(scope, desired),
      imageVolid,
      isoVolid,
    };
    return createFromImage(client, request, activity);
  };
  return withFreeVmid(job, importDisk).catch(async (error: unknown) => {
    if (isoVolid && error instanceof VmidTakenError)
      await deleteBootIso(client, host, isoVolid, activity);
    throw error;
  });
}

async function asClone(
  { scope, desired, context, activity }: CreateJob,
  route: CloneRoute,
): Promise<OwnedGuest> {
  const { host, fileStorage } = desired.placement;
  const { guest: template } = route.template;
  const record = { ...desired.record, clone: { host: host.name, fileStorage: fileStorage.name } };
  const storage = route.firstStorage.name;
  // A disk keeps its format when it is moved, and block storage accepts only raw disks.
  const extraHardware = extraHardwareOf(scope, desired);
  const format =
    diskFormat(storage, extraHardware) &&
    (diskFormat(record.settings.storage, extraHardware) ?? 'raw');
  const request = {
    newid: record.vmid,
    name: record.name,
    description: writeRecord(record),
    pool: scope.cluster.spec.proxmox.pool,
    target: route.firstStorage.host === template.host ? undefined : host.name,
    ...(route.isLinked ? {} : { storage, format }),
  };
  activity.status(`Waiting for ${template.host} to clone ${template.name}`);
  return {
    ref: await cloneVm(context.session.client, template, request, taskOptions(activity)),
    record,
  };
}

async function asContainer(job: CreateJob, isPrivileged: boolean): Promise<OwnedGuest> {
  const { scope, desired, context, activity } = job;
  const { spec } = scope.cluster;
  const host = desired.placement.host.name;
  const { publicKey } = (await context.secrets(spec, activity)).logins;
  const { extraDisks } = desired.machine.entry.settings;
  const request = {
    spec,
    network: networkOf(spec, desired.machine.entry.settings),
    record: desired.record,
    host,
    imageVolid: imageVolidOf(job),
    extraDisks,
    isPrivileged,
    publicKey,
  };
  activity.status(`Waiting for ${host} to unpack the template`);
  return createFromTemplate(context.session.client, request, activity);
}

/** The plan cannot know this computer's SSH key, because the run may have only just created it. */
async function noteKeys({ scope, desired, context, activity }: CreateJob): Promise<void> {
  if (holdsSecrets(desired)) return;
  const { publicKey } = (await context.secrets(scope.cluster.spec, activity)).logins;
  const others = scope.desiredMachines.flatMap(({ existing }) => existing ?? []);
  const revoked = revocationsOf([...others, ...scope.toRemove]);
  const inherited = Object.keys(revoked).length > 0 ? { revoked } : undefined;
  desired.record.sshKeys = afterInstalling(inherited, [publicKey]);
}

function create(job: CreateJob): Promise<OwnedGuest> {
  const { system, placement } = job.desired;
  const { clone } = placement;
  if (system.type === 'lxc') return withFreeVmid(job, () => asContainer(job, system.isPrivileged));
  return clone ? withFreeVmid(job, () => asClone(job, clone)) : fromImage(job);
}

function describe({ record, placement, system, machine }: NewMachine): string {
  const { cpu, memoryMiB, diskGiB, storage } = record.settings;
  const { clone, host } = placement;
  const parts = [plural(cpu, 'CPU'), formatBytes(memoryMiB * MIB), `${diskGiB} GiB on ${storage}`];
  for (const disk of machine.entry.settings.extraDisks)
    parts.push(`an extra ${disk.sizeGiB} GiB disk on ${disk.storage ?? storage}`);
  for (const mapping of machine.entry.settings.pci) parts.push(`the PCI device ${mapping}`);
  for (const { network, addresses } of record.nics ?? [])
    parts.push(`${addresses.join(' and ')} on ${network}`);
  if (system.type === 'vm' && machine.entry.settings.firmware === 'uefi') parts.push('UEFI');
  for (const option of Object.entries(record.settings.vm ?? {})) parts.push(option.join(': '));
  if (clone)
    parts.push(`a ${clone.isLinked ? 'linked' : 'full'} clone of ${clone.template.guest.name}`);
  if (placement.imageFile) parts.push(`from ${placement.imageFile}`);
  if (system.type === 'lxc' && system.isPrivileged)
    parts.push(`privileged, with raw LXC keys in /etc/pve/lxc/${record.vmid}.conf`);
  const address = record.address ? `at ${record.address}` : 'with DHCP';
  const ipv6 = record.ipv6 ? ` and ${withoutPrefix(record.ipv6)}` : '';
  if (record.role === 'bootstrap') parts.push('deleted once the control-plane nodes are running');
  return `${guestLabel(record)} on ${host.name} ${address}${ipv6}: ${parts.join(', ')}`;
}

export function creation(scope: ClusterScope, desired: NewMachine): Work {
  const { placement, record } = desired;
  const title = record.settings.type === 'vm' ? 'Create the VM' : 'Create the container';
  const change: Change = { action: 'create', target: record.name, summary: describe(desired) };
  const run: Step['run'] = async (context, activity) => {
    const job = { scope, desired, context, activity };
    await noteKeys(job);
    context.remember(await create(job));
    // The run's result repeats the summary, and the VMID in it may have changed.
    change.summary = describe(desired);
  };
  const step = withInputs(stepOf(desired, 'create', title, {}, run), creationInputs(placement));
  if (placement.source) step.needs = [imageKey(placement)];
  step.queue = creationQueue(placement.clone?.firstStorage ?? placement.diskStorage);
  return { changes: [change], steps: [step] };
}
