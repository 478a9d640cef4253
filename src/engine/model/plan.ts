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
  /** What an update costs a machine that is in use. */
  effect?: 'live' | 'restart';
  /** The keys that it changes. No value is a secret. */
  details?: Detail[];
  /** Whether its node is drained, and its machine rebooted. `if-needed`: only the run can tell. */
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
  /** Steps with the same queue run at most `width` at a time. */
  queue?: { name: string; width: number };
  run(context: StepContext, activity: Activity): Promise<void>;
}

/** Part of a plan: what the user is told, and the steps that do it. */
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
  /** Slipway did not make it, so `delete` means that it is given back. */
  isAdopted?: boolean;
  /** Absent until DHCP has given it one. */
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
  /** Where the spec keeps its files, and so its lock. */
  fileStorage?: string;
  /** The addresses that the plan takes, which must still be free when it is run. */
  claims?: Claim[];
}

/** Data that goes with a machine, and that Slipway did not put there. */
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
  /** Of the Proxmox that it was made for. */
  endpoint?: string;
  /** With any, the plan runs only with the consent to delete data. */
  dataLoss?: DataLoss[];
  /** The machines that the command was meant for and cannot reach, each as a sentence. */
  skipped?: string[];
  /** The machines that the user asked to have replaced. */
  replaced?: string[];
  /** The hostname of the container that it makes a node. The user confirms that by typing it. */
  adopts?: string;
  /** The hosts that it gives up. The user confirms that by typing their names. */
  lostHosts?: string[];
  /** The backup that replaces the cluster's state. The user confirms that by typing its name. */
  restores?: { name: string; takenAt: string };
  /** The running machines on which its steps will log in. */
  logins?: MachineRecord[];
  /** With an error among them, the plan has no changes and no steps. */
  problems: Problem[];
  /** What the user must do or know beside the changes. Plain text, some of several lines. */
  notes: string[];
  /** What the user's own servers need beforehand. A plan with errors has it too. */
  setup?: SetupDocument[];
  machines: PlannedMachine[];
  /** With `join`, if a control plane of ours told. */
  foreignNodes?: ForeignNode[];
  /** The generated files that change on running machines, with their secrets masked. */
  files?: { machine: string; name: string; from: string; to: string }[];
  /** Run after a failure or a cancellation, to take away what must not stay. */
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
