import type { Cluster, ClusterNode } from '../../distributions/distribution';
import type { KubernetesApi } from '../../kubernetes/api';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import type { Session } from '../../machines/access/session';
import type { BucketKeys } from '../../machines/backupTimer/settings';
import type { GuestEdit, OwnedGuest, OwnedState } from '../../machines/owned';
import type { BootInputs, Logins } from '../../machines/system';
import type { Resources } from '../../proxmox/cluster';
import type { Datastore } from '../../services/datastore';
import type { ClusterSpec, S3Settings } from '../../spec/model';
import type { Activity } from '../../support/activity';
import type { SecretReader } from '../../tools/secretReader';
import type { Toolbox } from '../../tools/toolbox';
import type { GuestLinks } from '../connections/guestLinks';
import type { CheckedBackup, StagedData } from './backup';
import type { ClusterScope, DesiredMachine } from './machines';
import type { StepKey } from './stepKey';

/** The secrets that are read only during an apply. */
export interface Secrets {
  logins: Logins;
  datastore?: Datastore;
  /** For the database machine. */
  datastorePassword?: string;
  csiToken?: string;
}

/** What the steps of one run share. Steps read earlier results, and never mutate them. */
export interface StepContext {
  readonly session: Session;
  readonly links: GuestLinks;
  readonly specFolder: string;
  readonly secretReader: SecretReader;
  toolbox(scope: ClusterScope): Toolbox;

  remember(guest: OwnedGuest): void;
  findGuest(desired: DesiredMachine): OwnedGuest | undefined;
  guest(desired: DesiredMachine): OwnedGuest;
  edit(
    desired: DesiredMachine,
    activity: Activity,
    edit: (current: OwnedState) => GuestEdit,
  ): Promise<void>;
  changeVmid(desired: DesiredMachine, vmid: number): void;
  rememberImage(download: StepKey, volid: string): void;
  image(download: StepKey): string;
  rememberBootIso(desired: DesiredMachine, volid: string): void;
  findBootIso(desired: DesiredMachine): string | undefined;
  /** The SSH keys of the computers that have access. */
  rememberKey(line: string): void;
  keys(): string[];
  rememberRemoved(node: string): void;
  hasRemoved(node: string): boolean;
  /** False if another cluster's run holds a lock, or if a storage cannot be checked for locks. */
  isOnlyRun(cluster: string, resources: Resources, activity: Activity): Promise<boolean>;

  secrets(spec: ClusterSpec, activity: Activity): Promise<Secrets>;
  /** The spec with the secrets in `mirrors` and in the distribution's section resolved. */
  reveal(spec: ClusterSpec, activity: Activity): Promise<ClusterSpec>;
  /** The same for every machine of the run, so that a plan compares it once. */
  saltedDigest(key: string, secret: string): Promise<string>;
  bucketKeys(s3: S3Settings, activity: Activity): Promise<BucketKeys>;
  bootInputs(spec: ClusterSpec, activity: Activity): Promise<BootInputs>;
  /** The backup's data, which is read once and kept until the run ends. */
  stagedData(backup: CheckedBackup, activity: Activity): Promise<StagedData | undefined>;
  address(desired: DesiredMachine): string;
  apiAddress(scope: ClusterScope): string;
  node(desired: DesiredMachine, activity: Activity): ClusterNode;
  datastore(scope: ClusterScope, activity: Activity): Promise<Datastore | undefined>;
  cluster(scope: ClusterScope, desired: DesiredMachine, activity: Activity): Promise<Cluster>;
  access(scope: ClusterScope, activity: Activity): Promise<ClusterAccess>;
  /** Makes the next `access` and `api` fetch the credentials again. */
  forgetAccess(): void;
  api(scope: ClusterScope, activity: Activity): Promise<KubernetesApi>;
}
