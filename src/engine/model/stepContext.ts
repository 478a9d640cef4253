import type { JoinCredentials, ClusterNode, Cluster } from '../../distributions/distribution';
import type { KubernetesApi } from '../../kubernetes/api';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import type { Session } from '../../machines/access/session';
import type { OwnedGuest, OwnedState, GuestEdit } from '../../machines/owned';
import type { Logins, BootInputs } from '../../machines/system';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import type { Toolbox } from '../../tools/toolbox';
import type { GuestLinks } from '../connections/guestLinks';
import type { ClusterScope, DesiredMachine } from './machines';
import type { StepKey } from './stepKey';

/** What the steps of one run share. A result of an earlier step is asked for, and never written to. */
export interface StepContext {
  readonly session: Session;
  readonly links: GuestLinks;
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
  rememberRemoved(node: string): void;
  hasRemoved(node: string): boolean;

  logins(spec: ClusterSpec, activity: Activity): Promise<Logins>;
  bootInputs(spec: ClusterSpec, activity: Activity): Promise<BootInputs>;
  csiToken(spec: ClusterSpec, activity: Activity): Promise<string | undefined>;
  joinCredentials(spec: ClusterSpec, activity: Activity): Promise<JoinCredentials | undefined>;

  address(desired: DesiredMachine): string;
  apiAddress(scope: ClusterScope): string;
  node(desired: DesiredMachine, activity: Activity): ClusterNode;
  cluster(scope: ClusterScope, desired: DesiredMachine, activity: Activity): Promise<Cluster>;
  access(scope: ClusterScope, activity: Activity): Promise<ClusterAccess>;
  api(scope: ClusterScope, activity: Activity): Promise<KubernetesApi>;
}
