import type { PveVersion } from '../../access/roles';
import { isCdrom, volumeSlotsOf } from '../../model/devices';
import type { Config, Guest } from '../../model/guest';
import type { Call, Route } from '../route';
import { digestOfSections, requireSectionsDigest, shownSection, updatedSection } from './sections';

function vmidOf(id: string): number {
  return Number(id.split('-')[0]);
}

function rowOf(id: string, job: Config): object {
  const jobnum = Number(id.split('-')[1]);
  return { id, type: 'local', guest: vmidOf(id), jobnum, ...shownSection(job) };
}

function list({ datacenter, caller }: Call): object[] {
  return [...datacenter.replicationJobs]
    .filter(([id]) => caller.may(`/vms/${vmidOf(id)}`, 'VM.Audit'))
    .map(([id, job]) => rowOf(id, job));
}

function read({ datacenter: { replicationJobs }, caller, params }: Call): object {
  const id = params.text('id');
  const job = replicationJobs.get(id);
  if (!job) throw new Error(`no such replication job '${id}'`);
  caller.require(`/vms/${vmidOf(id)}`, 'VM.Audit');
  return { ...rowOf(id, job), digest: digestOfSections(replicationJobs) };
}

/** PVE 8 requires a privilege on `/storage` instead, which is checked before the handler runs. */
function changeableId({ datacenter, caller, params }: Call): string {
  const id = params.text('id');
  if (datacenter.pve === 9) caller.require(`/vms/${vmidOf(id)}`, 'VM.Replicate');
  return id;
}

function requireReplicatable({ datacenter }: Call, { host, config }: Guest): void {
  const disks = volumeSlotsOf(config)
    .map(([, drive]) => drive)
    .filter((drive) => !isCdrom(drive) && drive.options.replicate !== '0')
    .map(({ file }) => ({ file, storage: datacenter.storageOf(host, file) }))
    .filter(({ storage }) => !storage.shared);
  const unfit = disks.find(({ storage }) => storage.type !== 'zfspool');
  if (unfit) throw new Error(`missing replicate feature on volume '${unfit.file}'`);
  if (disks.length === 0) throw new Error('No replicatable volumes found');
}

function create(call: Call): void {
  const { datacenter, params } = call;
  const id = changeableId(call);
  const target = params.text('target');
  const guest = datacenter.guests.get(vmidOf(id));
  if (!guest) throw new Error(`Guest '${vmidOf(id)}' does not exist.`);
  if (!datacenter.hosts.has(target)) throw new Error(`Target '${target}' does not exist.`);
  const source = params.optional('source') ?? guest.host;
  if (source !== guest.host) {
    throw new Error(
      `Source '${source}' does not match current node of guest '${guest.vmid}' (${guest.host})`,
    );
  }
  if (target === source) throw new Error('Source and target must not be identical');
  requireReplicatable(call, guest);
  if (datacenter.replicationJobs.has(id)) throw new Error(`replication job '${id}' already exists`);
  datacenter.replicationJobs.set(id, { ...params.except('id', 'type'), source });
}

function existingJob({ datacenter }: Call, id: string): Config {
  const job = datacenter.replicationJobs.get(id);
  if (!job) throw new Error(`no such job '${id}'`);
  return job;
}

function update(call: Call): void {
  const id = changeableId(call);
  const { replicationJobs } = call.datacenter;
  requireSectionsDigest(call, replicationJobs);
  replicationJobs.set(id, updatedSection(call, existingJob(call, id), 'id'));
}

/** Without `force`, the job is only marked for removal, and stays until the runner cleans up. */
function remove(call: Call): void {
  const { datacenter, params, clock } = call;
  const id = changeableId(call);
  if (params.flag('force')) return void datacenter.replicationJobs.delete(id);
  existingJob(call, id).remove_job = params.flag('keep') ? 'local' : 'full';
  void clock.wait('replicationRound').then(() => {
    if (datacenter.replicationJobs.get(id)?.remove_job) datacenter.replicationJobs.delete(id);
  });
}

export function replicationRoutes(pve: PveVersion): Route[] {
  const path = '/cluster/replication';
  const needs: Route['needs'] = pve === 8 ? ['/storage', 'Datastore.Allocate'] : undefined;
  return [
    { method: 'GET', path, handle: list },
    { method: 'POST', path, needs, handle: create },
    { method: 'GET', path: `${path}/{id}`, handle: read },
    { method: 'PUT', path: `${path}/{id}`, needs, handle: update },
    { method: 'DELETE', path: `${path}/{id}`, needs, handle: remove },
  ];
}
