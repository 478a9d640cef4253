import { userOf } from '../access/accounts';
import { badParameters } from '../model/apiError';
import type { Task } from '../model/tasks';
import { Page, type Call, type Route } from './route';

const finishedTasksPerHost = 25;

/** Proxmox reads a log as bytes, and sends each byte as one character in the JSON. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function exitStatusOf({ exitStatus }: Task): string | undefined {
  return exitStatus && asBytes(exitStatus);
}

function summaryOf(task: Task): object {
  const { host, type, id, owner } = task.identity;
  const [user, tokenid] = owner.split('!');
  return { upid: task.upid, node: host, type, id, user, tokenid, starttime: task.startTime };
}

function detailsOf(task: Task): object {
  return { ...summaryOf(task), pid: task.pid, pstart: task.processStart };
}

function isOwn({ caller }: Call, { identity }: Task): boolean {
  return caller.id === identity.owner || caller.id === userOf(identity.owner);
}

function taskOf(call: Call, privilegeForOthers: string): Task {
  const upid = call.params.text('upid');
  if (!/^UPID:[^:]+(:[0-9A-F]{8,9}){3}:[^:\s]+:[^:\s]*:[^:\s]+:$/i.test(upid)) {
    throw badParameters({ upid: 'unable to parse worker upid' });
  }
  const task = call.datacenter.tasks.find(upid);
  // Only the host that ran a task has its log.
  if (task?.identity.host !== call.host) throw badParameters({ upid: 'no such task' });
  if (!isOwn(call, task)) call.caller.require(`/nodes/${call.host}`, privilegeForOthers);
  return task;
}

function status(call: Call): object {
  const task = taskOf(call, 'Sys.Audit');
  const state = task.exitStatus === undefined ? 'running' : 'stopped';
  return { ...detailsOf(task), status: state, exitstatus: exitStatusOf(task) };
}

function log(call: Call): Page {
  const { lines } = taskOf(call, 'Sys.Audit');
  const shown = lines.length > 0 ? lines : ['no content'];
  return new Page(
    shown.map((line, index) => ({ n: index + 1, t: asBytes(line) })),
    call,
  );
}

function matchesFilters({ params }: Call, task: Task): boolean {
  const { type, id, owner } = task.identity;
  const excludedSource = task.exitStatus === undefined ? 'archive' : 'active';
  return (
    (params.optional('source') ?? 'archive') !== excludedSource &&
    (params.optional('typefilter') ?? type) === type &&
    (params.optional('vmid') ?? id) === id &&
    owner.includes(params.optional('userfilter') ?? '') &&
    task.startTime >= params.number('since', 0) &&
    task.startTime <= params.number('until', Number.MAX_SAFE_INTEGER) &&
    !(params.flag('errors') && task.exitStatus === 'OK')
  );
}

function listOnHost(call: Call): Page {
  const seesAll = call.caller.may(`/nodes/${call.host}`, 'Sys.Audit');
  const rows = call.datacenter.tasks
    .newestFirst()
    .filter((task) => task.identity.host === call.host && (seesAll || isOwn(call, task)))
    .filter((task) => matchesFilters(call, task))
    .map((task) => ({
      ...detailsOf(task),
      endtime: task.endTime,
      status: exitStatusOf(task) ?? 'RUNNING',
    }));
  return new Page(rows, call);
}

/** Without Sys.Audit a token sees nothing here, not even its own tasks. */
function listRecent({ caller, datacenter }: Call): object[] {
  const finishedCounts = new Map<string, number>();
  const isRecent = ({ identity: { host }, exitStatus }: Task): boolean => {
    if (exitStatus === undefined) return true;
    const count = (finishedCounts.get(host) ?? 0) + 1;
    finishedCounts.set(host, count);
    return count <= finishedTasksPerHost;
  };
  return datacenter.tasks
    .newestFirst()
    .filter(isRecent)
    .filter((task) => caller.may('/', 'Sys.Audit') || userOf(task.identity.owner) === caller.id)
    .map((task) => ({ ...summaryOf(task), endtime: task.endTime, status: exitStatusOf(task) }));
}

export const taskRoutes: Route[] = [
  { method: 'GET', path: '/cluster/tasks', handle: listRecent },
  { method: 'GET', path: '/nodes/{node}/tasks', handle: listOnHost },
  { method: 'GET', path: '/nodes/{node}/tasks/{upid}/status', handle: status },
  { method: 'GET', path: '/nodes/{node}/tasks/{upid}/log', handle: log },
  {
    method: 'DELETE',
    path: '/nodes/{node}/tasks/{upid}',
    handle: (call) => taskOf(call, 'Sys.Modify').interrupt(),
  },
];
