/** Steps for the whole cluster. A plan has at most one of each. */
type ClusterStepKind =
  | 'logins'
  | 'read-secrets'
  | 'read-keys'
  | 'bucket-keys'
  | 'check-configs'
  | 'installer'
  | 'create-pool'
  | 'addresses'
  | 'endpoint'
  | 'api'
  | 'confirm-lost-hosts'
  | 'remove-lost-nodes'
  | 'forget-lost-hosts'
  | 'mark-replacements'
  | 'backup'
  | 'read-backup'
  | 'begin-restore'
  | 'finish-restore'
  | 'begin-takeover'
  | 'finish-takeover'
  | 'leave-cluster'
  | 'upgrade'
  | 'release-api-address'
  | 'csi-account'
  | 'restart-dns'
  | 'local-volumes'
  | 'remove-client-config';

/** Their target is a machine's name. */
export type MachineStepKind =
  | 'create'
  | 'configure-clone'
  | 'configure'
  | 'generate-config'
  | 'attach-config-drive'
  | 'start'
  | 'lease'
  | 'boot'
  | 'late-cloud-init'
  | 'eject'
  | 'join'
  | 'ready'
  | 'configure-service'
  | 'remove-backends'
  | 'remove-bootstrap-backend'
  | 'delete-bootstrap'
  | 'grant-csi-access'
  | 'update-ssh-keys'
  | 'install-key'
  | 'copy-keys'
  | 'record-revocation'
  | 'remove-keys'
  | 'update-config'
  | 'grow-disk'
  | 'add-disks'
  | 'add-nics'
  | 'record-nics'
  | 'update-system'
  | 'rejoin'
  | 'take-over'
  | 'reach-node'
  | 'reset-node'
  | 'label-node'
  | 'update-node'
  | 'renew-certificates'
  | 'backup-timer'
  | 'update-datastore'
  | 'update-record'
  | 'record-secrets'
  | 'record-connection'
  | 'record-services'
  | 'record-addresses'
  | 'record-lost-hosts'
  | 'fence'
  | 'replace'
  | 'confirm-api-address'
  | 'finish-replacement'
  | 'migrate'
  | 'begin-maintenance'
  | 'end-maintenance'
  | 'stop'
  | 'adopt';

/** Their target is a VMID, because a replaced machine shares its name with its replacement. */
export type RemovalStepKind =
  'stop-returned' | 'remove-if-unhealthy' | 'remove-node' | 'record-replacement' | 'delete';

/** Their target names a program, a host, a storage, a file, a volume or an add-on. */
type ResourceStepKind =
  | 'tool'
  | 'prepare-host'
  | 'clean-host'
  | 'enable-content'
  | 'image'
  | 'delete-file'
  | 'allocate-volume'
  | 'grow-volume'
  | 'addon'
  | 'forget-addon';

export type StepKey =
  | { kind: ClusterStepKind; target?: undefined }
  | { kind: MachineStepKind | ResourceStepKind; target: string }
  | { kind: RemovalStepKind; target: number };

export type StepKind = StepKey['kind'];

/** Unique within a plan, such as `join:homelab-cp-1`. */
export function stepId({ kind, target }: StepKey): string {
  return target === undefined ? kind : `${kind}:${target}`;
}
