import type { MachineRecord } from '../../machines/record';
import type { SetupDocument } from '../../services/networkNeeds';
import type { ClusterIdentity } from '../../spec/identity';
import type { Problem, Role } from '../../spec/model';
import type { NamedSecret } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import type { Detail } from '../../support/differences';
import { withoutRepeats } from '../problems';
import type { Claim } from './addressClaims';
import type { ForeignNode } from './foreign';
import type { ObservedMachine } from './machines';
import type { StepContext } from './stepContext';
import type { StepKey } from './stepKey';

export interface Change {
  action: 'create' | 'update' | 'delete';
  /** A machine's name, or a thing such as `addon/flannel` or `storage/local`. */
  target: string;
  summary: string;
  /** How an update affects a machine that is in use. */
  effect?: 'live' | 'restart';
  /** The keys that it changes. No value is a secret. */
  details?: Detail[];
  /** Whether the node is drained, and the machine rebooted. `if-needed` is decided at run time. */
  drain?: 'yes' | 'if-needed';
  reboot?: 'yes' | 'if-needed';
}

export interface Step {
  key: StepKey;
  title: string;
  /** Absent for a step that serves the whole cluster. */
  machine?: string;
  /** The steps that must be in the plan, and done first. */
  needs?: StepKey[];
  /** The steps that are done first if they are in the plan. */
  after?: StepKey[];
  /** The secrets that it will read. The run reads them before its first change. */
  secrets?: NamedSecret[];
  /** Limits how many steps with this queue name run at once. The smallest `width` applies. */
  queue?: { name: string; width: number };
  run(context: StepContext, activity: Activity): Promise<void>;
}

/** Part of a plan: the changes shown to the user, and the steps that make them. */
export interface Work {
  changes: Change[];
  steps: Step[];
}

export const NO_WORK: Work = { changes: [], steps: [] };

export interface PlannedMachine {
  name: string;
  pool: string;
  role: Role;
  action: Change['action'] | 'keep';
  host: string;
  vmid: number;
  type: 'vm' | 'lxc';
  /** Slipway did not create the machine, so `delete` means that it is given back. */
  isAdopted?: boolean;
  /** Absent until DHCP has assigned an address. */
  address?: string;
  cpu: number;
  memoryMiB: number;
  diskGiB: number;
  storage: string;
}

/** The cluster as a plan saw it. */
export interface PlanSnapshot {
  identity: ClusterIdentity;
  /** By VMID, the digest of each machine's record. */
  records: ReadonlyMap<number, string>;
  /** The storage for the cluster's files, which also holds its lock. */
  fileStorage?: string;
  /** The addresses that the plan claims, which must still be free when it runs. */
  claims?: Claim[];
}

/** Data that is deleted with a machine, and that Slipway did not create. */
export interface DataLoss {
  /** For an `object`, its add-on, as in `addon/NAME`. */
  machine: string;
  kind: 'disk' | 'volume' | 'object';
  /** The disk's volume ID, or the PersistentVolume's name. */
  name: string;
  summary: string;
}

export interface Plan extends Work {
  cluster: string;
  /** The Proxmox endpoint that the plan was created for. */
  endpoint?: string;
  /** If there is any, the plan runs only with the user's consent to delete data. */
  dataLoss?: DataLoss[];
  /** One sentence for each machine that the command targets but cannot reach. */
  skipped?: string[];
  /** The machines that the user asked to have replaced. */
  replaced?: string[];
  /** The hostname of the container to adopt. The user confirms by typing it. */
  adopts?: string;
  /** The hosts to give up. The user confirms by typing their names. */
  lostHosts?: string[];
  /** The backup to restore. The user confirms by typing the cluster's name. */
  restores?: { name: string; takenAt: string };
  /** The running machines that the steps will log in to. */
  logins?: MachineRecord[];
  /** If any problem is an error, the plan has no changes and no steps. */
  problems: Problem[];
  /** What the user must do or know besides the changes. Plain text, possibly on several lines. */
  notes: string[];
  /** What the user must set up on their own servers first. Also present in a plan with errors. */
  setup?: SetupDocument[];
  machines: PlannedMachine[];
  /** Set with `join`, if one of Slipway's control planes reported them. */
  foreignNodes?: ForeignNode[];
  /** The generated files that change on running machines, with their secrets masked. */
  files?: { machine: string; name: string; from: string; to: string }[];
  /** Steps that run after a failure or cancellation, to remove what must not be left behind. */
  cleanup?: Step[];
  snapshot?: PlanSnapshot;
}

export function combine(parts: Work[]): Work {
  return {
    changes: parts.flatMap((part) => part.changes),
    steps: parts.flatMap((part) => part.steps),
  };
}

export function refusedPlan(cluster: string, problems: Problem[]): Plan {
  return {
    cluster,
    problems: withoutRepeats(problems),
    notes: [],
    changes: [],
    steps: [],
    machines: [],
  };
}

export function recordsOf(machines: ObservedMachine[]): PlanSnapshot['records'] {
  return new Map(machines.map(({ ref, record }) => [ref.vmid, digestOf(record)]));
}
