import type { Cluster, ClusterNode } from '../../distributions/distribution';
import type { KubernetesApi } from '../../kubernetes/api';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import type { Session } from '../../machines/access/session';
import type { BucketKeys } from '../../machines/backupTimer/settings';
import { editOwned, type GuestEdit, type OwnedGuest, type OwnedState } from '../../machines/owned';
import { addressOf } from '../../machines/record';
import type { BootInputs } from '../../machines/system';
import type { Resources } from '../../proxmox/cluster';
import type { Datastore } from '../../services/datastore';
import { readDatastore } from '../../services/postgres';
import type { ClusterSpec, S3Settings } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { saltedDigest } from '../../support/saltedDigest';
import type { SecretReader } from '../../tools/secretReader';
import type { Toolbox } from '../../tools/toolbox';
import { readBucketKeys } from '../connections/bucketKeys';
import { GuestLinks } from '../connections/guestLinks';
import { secretReaderOf, toolboxOf } from '../connections/tools';
import { findLocks } from '../lock/lockFiles';
import type { CheckedBackup, StagedData } from '../model/backup';
import { inRole, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { PlannedMachine } from '../model/plan';
import { revealedParts } from '../model/secrets';
import type { Secrets, StepContext } from '../model/stepContext';
import { stepId, type StepKey } from '../model/stepKey';
import { readSecrets } from './secrets';

function madeEarlier<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`A step ran before the one that creates ${what}.`);
  return value;
}

/** The state that the steps of one run share. */
export class RunContext implements StepContext {
  readonly links: GuestLinks;
  readonly secretReader: SecretReader;
  /** The volume that each download step created. */
  private readonly images = new Map<string, string>();
  /** The boot ISO that was uploaded for each machine. */
  private readonly uploads = new Map<string, string>();
  /** The nodes that this run has removed from the cluster. */
  private readonly removedNodes = new Set<string>();
  private readonly sshKeys = new Set<string>();
  private readonly results = new Map<string, Promise<unknown>>();
  private readonly guests = new Map<string, OwnedGuest>();
  private tools: Toolbox | undefined;
  private staged: Promise<StagedData | undefined> | undefined;

  constructor(
    readonly session: Session,
    readonly specFolder: string,
    /** The plan's own list, from which the run's progress and result are shown. */
    private readonly plannedMachines: PlannedMachine[] = [],
  ) {
    this.links = new GuestLinks(session);
    this.secretReader = secretReaderOf(session, specFolder);
  }

  toolbox({ cluster }: ClusterScope): Toolbox {
    this.tools ??= toolboxOf(this.session, cluster.spec);
    return this.tools;
  }

  rememberImage(download: StepKey, volid: string): void {
    this.images.set(stepId(download), volid);
  }

  image(download: StepKey): string {
    return madeEarlier(this.images.get(stepId(download)), stepId(download));
  }

  rememberBootIso({ machine }: DesiredMachine, volid: string): void {
    this.uploads.set(machine.name, volid);
  }

  findBootIso({ machine }: DesiredMachine): string | undefined {
    return this.uploads.get(machine.name);
  }

  rememberKey(line: string): void {
    this.sshKeys.add(line);
  }

  keys(): string[] {
    return [...this.sshKeys];
  }

  rememberRemoved(node: string): void {
    this.removedNodes.add(node);
  }

  hasRemoved(node: string): boolean {
    return this.removedNodes.has(node);
  }

  async isOnlyRun(cluster: string, resources: Resources, { signal }: Activity): Promise<boolean> {
    const { locks, unlisted } = await findLocks(this.session.client, resources, signal);
    return unlisted.length === 0 && !locks.some((lock) => lock.isLive && lock.cluster !== cluster);
  }

  remember(guest: OwnedGuest): void {
    this.guests.set(guest.record.name, guest);
  }

  /** For a machine that is not created yet. Also updates the VMID that the plan shows. */
  changeVmid({ record }: DesiredMachine, vmid: number): void {
    record.vmid = vmid;
    for (const planned of this.plannedMachines) {
      if (planned.name === record.name && planned.action === 'create') planned.vmid = vmid;
    }
  }

  findGuest({ machine, existing }: DesiredMachine): OwnedGuest | undefined {
    return this.guests.get(machine.name) ?? existing;
  }

  guest(desired: DesiredMachine): OwnedGuest {
    return madeEarlier(this.findGuest(desired), desired.machine.name);
  }

  async edit(
    desired: DesiredMachine,
    activity: Activity,
    edit: (current: OwnedState) => GuestEdit,
  ): Promise<void> {
    this.remember(await editOwned(this.session.client, this.guest(desired), edit, activity.signal));
  }

  /** A static address is known before its machine exists. */
  address(desired: DesiredMachine): string {
    return desired.record.address ?? addressOf(this.guest(desired).record);
  }

  apiAddress({ cluster, joinTarget }: ClusterScope): string {
    return cluster.spec.api.address ?? this.address(madeEarlier(joinTarget, 'the cluster'));
  }

  node(desired: DesiredMachine, activity: Activity): ClusterNode {
    return {
      machine: { ...desired.machine, address: this.address(desired) },
      ...this.links.guest(this.guest(desired).record, activity),
    };
  }

  async bootInputs(spec: ClusterSpec, activity: Activity): Promise<BootInputs> {
    return {
      ...(await this.secrets(spec, activity)).logins,
      workstation: this.links.workstation,
      download: this.session.downloader(spec, activity.signal),
      activity,
      readSecret: (secret) => this.secretReader.read(secret, activity),
      reveal: () => this.reveal(spec, activity),
      once: (key, work) => this.once(`boot ${key}`, work),
    };
  }

  /** The cluster as given to one node. Only control planes get the datastore's password. */
  async cluster(
    scope: ClusterScope,
    desired: DesiredMachine,
    activity: Activity,
  ): Promise<Cluster> {
    const spec = await this.reveal(scope.cluster.spec, activity);
    const cluster = { ...scope.cluster, spec, apiAddress: this.apiAddress(scope) };
    if (desired.machine.role !== 'control-plane') return cluster;
    return { ...cluster, datastore: await this.datastore(scope, activity) };
  }

  async datastore(scope: ClusterScope, activity: Activity): Promise<Datastore | undefined> {
    const [database] = inRole(scope, 'database');
    if (!database) return (await this.secrets(scope.cluster.spec, activity)).datastore;
    const { shell, machine } = this.node(database, activity);
    return readDatastore(shell, machine.address, activity);
  }

  access({ distribution, joinTarget }: ClusterScope, activity: Activity): Promise<ClusterAccess> {
    const { record } = this.guest(madeEarlier(joinTarget, 'the cluster'));
    return this.once('access', () => this.links.access(distribution, record, activity));
  }

  forgetAccess(): void {
    for (const key of ['access', 'api']) this.results.delete(key);
  }

  /** The API at the join target's own address, which responds before the virtual IP does. */
  api(scope: ClusterScope, activity: Activity): Promise<KubernetesApi> {
    return this.once('api', async () => this.links.api(await this.access(scope, activity)));
  }

  secrets(spec: ClusterSpec, activity: Activity): Promise<Secrets> {
    const { settings } = this.session;
    return this.once('spec secrets', () =>
      readSecrets(spec, settings, this.secretReader, activity),
    );
  }

  reveal(spec: ClusterSpec, activity: Activity): Promise<ClusterSpec> {
    return this.once('revealed spec', async () => ({
      ...spec,
      ...(await this.secretReader.reveal(revealedParts(spec), [], activity)),
    }));
  }

  saltedDigest(key: string, secret: string): Promise<string> {
    return this.once(`digest ${key}`, () => saltedDigest(secret));
  }

  bucketKeys(s3: S3Settings, activity: Activity): Promise<BucketKeys> {
    return this.once('bucket keys', () => readBucketKeys(s3, this.secretReader, activity));
  }

  stagedData(backup: CheckedBackup, { signal }: Activity): Promise<StagedData | undefined> {
    this.staged ??= backup.stage(signal);
    return this.staged;
  }

  async close(): Promise<void> {
    const staged = await this.staged?.catch(() => undefined);
    await Promise.all([this.links.close(), staged?.close()]);
  }

  private once<T>(key: string, work: () => Promise<T>): Promise<T> {
    if (!this.results.has(key)) this.results.set(key, work());
    return this.results.get(key) as Promise<T>;
  }
}
