import { setTimeout } from 'node:timers/promises';
import type { Accounts } from '../access/accounts';
import type { Caller } from '../access/caller';
import type { Logins } from '../access/logins';
import type { Clock } from '../clock';
import type { Consoles } from '../consoles/consoles';
import type { HostMachines } from '../hosts/machine';
import type { Parameters } from '../http/parameters';
import type { Internet } from '../internet';
import { badParameters } from '../model/apiError';
import type { Cleanups } from '../model/cleanups';
import type { Datacenter } from '../model/datacenter';
import type { Guest, GuestKind } from '../model/guest';
import type { HaManager } from '../model/haManager';
import type { Hypervisor } from '../model/hypervisor';
import type { StatusDaemon } from '../model/statusDaemon';
import type { Task, TaskWork } from '../model/tasks';

/** The parts of one simulated Proxmox. */
export interface Services {
  datacenter: Datacenter;
  accounts: Accounts;
  logins: Logins;
  hypervisor: Hypervisor;
  cleanups: Cleanups;
  haManager: HaManager;
  statusDaemon: StatusDaemon;
  consoles: Consoles;
  machines: HostMachines;
  clock: Clock;
  internet: Internet;
}

export interface TaskRequest {
  type: string;
  id?: string | number;
  /** Default: the host in the request's path. */
  host?: string;
  work: TaskWork;
  /** Undoes what the call did before its task began, if the task fails. */
  undo?(): void;
}

export interface Call extends Services {
  caller: Caller;
  params: Parameters;
  /** The host named in the path, or else the host that received the request. */
  host: string;
  /** The host that received the request. */
  apiHost: string;
  /** The file of an upload. */
  file?: Buffer;
  startTask(request: TaskRequest): Task;
}

export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** As the published schema writes it. */
  path: string;
  /**
   * An ACL path, followed by privileges. The caller needs at least one of them on that path.
   * `{name}` in the path is a request parameter. More complex checks belong in `handle`.
   */
  needs?: [path: string, ...privileges: string[]];
  /** The route runs on the host that received the request, even if the path names another host. */
  isNotForwarded?: boolean;
  /** Returns the reply's `data`, or a `Page`. For a `Task`, the reply contains its UPID. */
  handle(call: Call): unknown;
}

/** One page of rows, and the `total` number of rows. */
export class Page {
  readonly rows: unknown[];
  readonly total: number;

  constructor(all: unknown[], { params }: Call) {
    const start = params.number('start', 0);
    const limit = params.number('limit', 50);
    this.rows = all.slice(start, limit === 0 ? undefined : start + limit);
    this.total = all.length;
  }
}

export function guestOf({ datacenter, host, params }: Call, kind: GuestKind): Guest {
  return datacenter.guest(host, kind, params.number('vmid'));
}

/** Whether the caller asked to skip a guest's `lock`. Only root may do so. */
export function skipsLock({ params, caller }: Call): boolean {
  if (!params.flag('skiplock')) return false;
  if (caller.isRoot) return true;
  throw badParameters({ skiplock: 'Only root may use this option.' });
}

/** For `delay` parameters: if the task ends in time, the reply is null or the task's error. */
export async function resultWithin(task: Task, seconds: number): Promise<Task | undefined> {
  if (seconds === 0) return task;
  await Promise.race([task.finished, setTimeout(seconds * 1000, undefined, { ref: false })]);
  if (task.failed) throw new Error(task.exitStatus);
  return task.exitStatus === undefined ? task : undefined;
}
