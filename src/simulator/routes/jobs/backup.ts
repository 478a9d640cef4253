import { randomUUID } from 'node:crypto';
import { badParameters } from '../../model/apiError';
import type { Config } from '../../model/guest';
import type { Call, Route } from '../route';
import { shownSection, updatedSection } from './sections';

const selections = ['vmid', 'all', 'pool'];

function rowOf(id: string, job: Config): object {
  return { id, type: 'vzdump', ...shownSection(job) };
}

function namedJob({ datacenter, params }: Call): Config {
  const job = datacenter.backupJobs.get(params.text('id'));
  if (!job) throw badParameters({ id: `No such job '${params.text('id')}'` });
  return job;
}

function requireValid({ caller, params }: Call, job: Config): void {
  const rootKey = ['tmpdir', 'dumpdir', 'script'].find((key) => params.optional(key));
  if (rootKey && !caller.isRoot)
    throw badParameters({ [rootKey]: 'Only root may set this option.' });
  caller.require(`/storage/${job.storage ?? 'local'}`, 'Datastore.Allocate');
  if (job.pool) caller.require(`/pool/${job.pool}`, 'VM.Backup');
  if (!job.schedule && !job.starttime) {
    throw badParameters({ schedule: "neither 'starttime' nor 'schedule' were set" });
  }
  if (job.all === '1' && job.vmid) {
    throw badParameters({ all: "option conflicts with option 'vmid'" });
  }
  if (!selections.some((key) => job[key])) throw badParameters({ vmid: 'property is missing' });
}

function create(call: Call): void {
  const { id = randomUUID(), ...job } = call.params.except();
  requireValid(call, job);
  if (call.datacenter.backupJobs.has(id)) throw new Error(`Job '${id}' already exists`);
  call.datacenter.backupJobs.set(id, { enabled: '1', ...job });
}

/** Setting one guest selection (`vmid`, `all` or `pool`) clears the others. */
function update(call: Call): void {
  const { datacenter, params } = call;
  const current = datacenter.backupJobs.get(params.text('id'));
  if (!current) throw new Error('no such vzdump job');
  const job = updatedSection(call, current, 'id');
  const chosen = selections.find((key) => (params.optional(key) ?? '0') !== '0');
  for (const key of selections) if (chosen && key !== chosen) delete job[key];
  if (chosen && chosen !== 'all') delete job.exclude;
  requireValid(call, job);
  datacenter.backupJobs.set(params.text('id'), job);
}

function remove(call: Call): void {
  call.caller.require(`/storage/${namedJob(call).storage ?? 'local'}`, 'Datastore.Allocate');
  call.datacenter.backupJobs.delete(call.params.text('id'));
}

const path = '/cluster/backup';
const toRead: Route['needs'] = ['/', 'Sys.Audit'];
const toWrite: Route['needs'] = ['/', 'Sys.Modify'];

export const backupJobRoutes: Route[] = [
  {
    method: 'GET',
    path,
    needs: toRead,
    handle: ({ datacenter }) => [...datacenter.backupJobs].map(([id, job]) => rowOf(id, job)),
  },
  { method: 'POST', path, needs: toWrite, handle: create },
  {
    method: 'GET',
    path: `${path}/{id}`,
    needs: toRead,
    handle: (call) => rowOf(call.params.text('id'), namedJob(call)),
  },
  { method: 'PUT', path: `${path}/{id}`, needs: toWrite, handle: update },
  { method: 'DELETE', path: `${path}/{id}`, needs: toWrite, handle: remove },
];
