/** All messages between the extension and the webview. Every string is rendered as plain text. */
import type { KubeconfigView, Stage } from '../runs/types';

/** `give-back` removes an adopted container from the cluster, and returns it to its owner. */
export type Action = 'create' | 'update' | 'delete' | 'give-back' | 'keep';
/** `live` and `restart` are an update's impact. `later` applies only to new machines. */
export type Mark = Action | 'live' | 'restart' | 'later';

export interface MachineView {
  name: string;
  action: Action;
  role: string;
  type: 'vm' | 'lxc';
  vmid: number;
  address?: string;
  cpu: number;
  memoryMiB: number;
  diskGiB: number;
  storage: string;
}

export interface HostView {
  name: string;
  online: boolean;
  /** In bytes. Absent when the Proxmox user or token may not read it. */
  memory?: { total: number; before: number; after: number };
  machines: MachineView[];
}

export interface ChangeView {
  mark: Mark;
  target?: string;
  summary: string;
  /** The keys that it changes, each as "key: from -> to". */
  details?: string[];
}

/** A generated file that the plan changes. Its text stays in the extension. */
export interface FileView {
  machine: string;
  name: string;
}

export interface SetupView {
  title: string;
  filename: string;
  text: string;
}

export interface PlanView {
  summary: string;
  hosts: HostView[];
  replacements: ChangeView[];
  deletions: ChangeView[];
  givenBack: ChangeView[];
  /** User data that is deleted with those machines. Deleting it needs separate consent. */
  dataLoss: ChangeView[];
  /** All other changes, except new machines, which appear under `hosts`. */
  changes: ChangeView[];
  /** Which nodes are drained or rebooted, as sentences. */
  outages: string[];
  files: FileView[];
  /** What the user must set up elsewhere first. */
  setup: SetupView[];
  errors: string[];
  warnings: string[];
  /** Whether the user must type a name to confirm. */
  needsName: boolean;
  nameToType: string;
  /** Whether the plan deletes and resets nothing, even though the user must type a name. */
  isReversible: boolean;
}

export type StepState = 'waiting' | 'running' | 'done' | 'failed' | 'skipped' | 'cancelled';

export interface StepView {
  id: string;
  title: string;
  state: StepState;
  status?: string;
  /** Measured from the start of the run, since the two sides may not share a clock. */
  startMs?: number;
  endMs?: number;
}

/** A guest whose console can be opened now. */
export interface GuestView {
  vmid: number;
  hasCloudInit: boolean;
}

/** One machine's steps, or those that serve the whole cluster. */
export interface LaneView {
  name: string;
  host?: string;
  guest?: GuestView;
  steps: StepView[];
}

export interface FailureView {
  step: string;
  machine?: string;
  guest?: GuestView;
  cause: string;
  likelyCause?: string;
  hint?: string;
  evidence: string;
  /** Fetched from the machine after the failure. */
  moreLogs: { title: string; text: string }[];
}

export interface RunView {
  state: 'running' | 'done' | 'failed' | 'cancelled';
  elapsedMs: number;
  lanes: LaneView[];
  failures: FailureView[];
  warnings: string[];
  /** Says since when Proxmox has been unreachable. */
  outage?: string;
}

export interface NodeView {
  name: string;
  vmid?: number;
  host?: string;
  status: 'running' | 'stopped' | 'unknown' | 'missing';
  node: 'Ready' | 'NotReady' | 'absent' | 'unknown' | 'none';
  role?: string;
  address?: string;
  version?: string;
}

export interface HealthView {
  state: 'absent' | 'ready' | 'not-ready' | 'unknown';
  distribution?: string;
  version?: string;
  server?: string;
  machines: NodeView[];
  /** The nodes that were created outside Slipway. */
  foreignNodes?: Pick<NodeView, 'name' | 'node' | 'role' | 'address' | 'version'>[];
  notes: string[];
}

/** The operation's wording, so that the page needs no knowledge of specific operations. */
export interface OperationView {
  planTitle: string;
  /** On the button that starts the run. */
  verb: string;
  /** Such as "Provisioning homelab". */
  doing: string;
  /** Shown when the operation is done. `detail` replaces the run's duration. */
  outcome: { title: string; detail?: string; isWarning?: boolean };
  leavesRunning: boolean;
  /** The operation that `planNext` plans. */
  next?: { label: string; isNeeded: boolean };
}

export interface PanelView {
  /** New for each plan. */
  planId: number;
  stage: Stage;
  operation: OperationView;
  cluster: string;
  /** The cluster, or the one machine that the plan is about. */
  subject: string;
  connection: string;
  endpoint?: string;
  /** The file that the plan was made from. */
  spec: { path: string; isUnsaved: boolean };
  /** What the extension is waiting for. */
  busy?: string;
  notice?: string;
  notes: string[];
  plan: PlanView;
  /** The label for the machines' first-boot log. */
  bootLog: 'Cloud-init' | 'Boot log';
  run?: RunView;
  health?: HealthView;
  /** As the kubelets report it. There are several during an upgrade. */
  kubernetesVersion: string;
  /** When `health` was read, in the user's time zone. */
  checkedAt?: string;
  /** The spec or the cluster may have changed since the plan. */
  isOutdated: boolean;
  /** Absent when the cluster has no kubeconfig of its own. */
  kubeconfig?: KubeconfigView;
  webConsole?: { url: string; user: string };
}

export interface ToWebview {
  view: PanelView;
  /** The logs of the steps that the webview watches, by step ID. */
  logs: Record<string, string>;
}

export type PlainRequest =
  | 'cancel'
  | 'resume'
  | 'planAgain'
  | 'planNext'
  | 'checkHealth'
  | 'mergeKubeconfig'
  | 'openTerminal'
  | 'openWebConsole'
  | 'copyAdminPassword'
  | 'openSpec'
  | 'showLog';

export type Request =
  | { type: PlainRequest }
  | { type: 'approve'; planId: number; typedName: string; deleteData?: boolean }
  | { type: 'copySetup'; filename: string }
  | ({ type: 'compareFile' } & FileView)
  | { type: 'openConsole' | 'tailCloudInit'; vmid: number };

/** `watch` is also a webview's first message. The extension replies with the view. */
export type FromWebview = Request | { type: 'watch'; stepIds: string[] };
