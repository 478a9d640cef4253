/** The ownership record in a guest's description: the only state that Slipway keeps. */
import { z } from 'zod';
import { SlipwayError } from '../support/errors';

export const RECORD_FORMAT = 1;

const disruptionSchema = z.enum([
  'cordon',
  'upgrade',
  'settings',
  'runtime',
  'packages',
  'options',
  'reboot',
]);

/** What takes a machine out of service for a while. */
export type Disruption = z.infer<typeof disruptionSchema>;

const settingsSchema = z.record(z.string(), z.string());

const nicSchema = z.looseObject({
  network: z.string(),
  index: z.number().int().min(1).max(31),
  mac: z.string().regex(/^[0-9A-F]{2}(:[0-9A-F]{2}){5}$/),
  bridge: z.string(),
  vlan: z.number().optional(),
  mtu: z.number().optional(),
  addresses: z.array(z.union([z.cidrv4(), z.cidrv6()])),
  /** Set on a NIC that is being added to a machine, until the guest OS has the address. */
  isPending: z.boolean().optional(),
});

const replacementSchema = z.looseObject({
  name: z.string(),
  pool: z.string(),
  vmid: z.number().int(),
  mac: z.string(),
  address: z.string().optional(),
  prefix: z.number().int().optional(),
  ipv6: z.cidrv6().optional(),
  nics: z.array(nicSchema).optional(),
  requestedHost: z.string().optional(),
  awaitsReplacement: z.boolean().optional(),
  /** The HA resource and replication jobs, which Proxmox does not keep for a deleted guest. */
  ha: settingsSchema.optional(),
  replication: z.array(settingsSchema).optional(),
});

/** What a machine that is being replaced passes on to its replacement. */
export type Replacement = z.infer<typeof replacementSchema>;

const lostHostsSchema = z.looseObject({
  /** Counts the changes to this list. The record with the highest generation is current. */
  generation: z.number().int(),
  hosts: z.array(
    z.looseObject({
      host: z.string(),
      /** The generation in which the host was given up. Its guests' records have an earlier one. */
      generation: z.number().int(),
      vmids: z.array(z.number().int()),
      machines: z.array(
        z.looseObject({
          name: z.string(),
          pool: z.string(),
          mac: z.string(),
          address: z.string().optional(),
        }),
      ),
    }),
  ),
});

/** The hosts that were given up, for as long as Proxmox lists their guests. */
export type LostHosts = z.infer<typeof lostHostsSchema>;

const maintenanceSchema = z.looseObject({
  /** The host on which the machine belongs. */
  host: z.string(),
  /** Present until a migration has finished. `restarts`: the machine is shut down to migrate. */
  moving: z.looseObject({ from: z.string(), restarts: z.boolean() }).optional(),
  /** The drained host on which the machine is kept stopped. The next two fields save its state. */
  stoppedOn: z.string().optional(),
  wasRunning: z.boolean().optional(),
  startsOnBoot: z.boolean().optional(),
});

const restoringSchema = z.looseObject({
  /** The archive's name, and the SHA-256 of its bytes. */
  backup: z.string(),
  digest: z.string(),
  /** The identity of the cluster in the backup. A node that was reset can no longer report it. */
  identity: z.string(),
  /** In ISO 8601. */
  startedAt: z.iso.datetime(),
  /** `planned`: has its old state. `reset`: has no state. `joined`: has the backup's state. */
  stage: z.enum(['planned', 'reset', 'joined']),
});

/** The progress of a restore on one machine. */
export type Restoring = z.infer<typeof restoringSchema>;

const adoptedSchema = z.looseObject({
  /** The former values of the config keys that Slipway sets. A key that was not set is absent. */
  config: settingsSchema,
  /** The raw `lxc.*` lines that the container lacked before the adoption. */
  rawKeys: z.array(z.string()),
});

/** What Slipway needs to give back an adopted container. */
export type Adopted = z.infer<typeof adoptedSchema>;

/** An adopted container's stored type. Older releases, which would delete it, cannot read this. */
const ADOPTED_TYPE = 'adopted-lxc';

// Objects are loose, so that rewriting a record keeps the fields that a later release added.
const recordSchema = z.looseObject({
  format: z.literal(RECORD_FORMAT),
  vmid: z.number().int(),
  name: z.string(),
  pool: z.string(),
  role: z.enum(['control-plane', 'worker', 'balancer', 'database', 'bootstrap']),
  /** `created`: exists. `joined`: a member of the cluster. `ready`: was seen working. */
  stage: z.enum(['created', 'joined', 'ready']),
  /** Present on a container that Slipway did not create, and therefore never deletes. */
  adopted: adoptedSchema.optional(),
  /** Set on the control-plane node that initializes the cluster, so that no other node does. */
  founder: z.boolean().optional(),
  /** On a control-plane node during a takeover. `join` cannot return to the spec meanwhile. */
  takingOver: z.boolean().optional(),
  /** On a control-plane node: the names of all control-plane nodes, to detect a missing one. */
  peers: z.array(z.string()).optional(),
  /** On a control-plane node: the load balancers and the database, which have no Node object. */
  services: z
    .array(
      z.looseObject({
        name: z.string(),
        pool: z.string(),
        mac: z.string(),
        address: z.string().optional(),
      }),
    )
    .optional(),
  /** The disruptions that a run began and has not finished. */
  unfinished: z.array(disruptionSchema).optional(),
  /** The release that the machine has begun to upgrade to. That upgrade cannot be reverted. */
  upgradingTo: z.string().optional(),
  /** Set until Slipway has seen the end of an upgrade that the distribution runs itself. */
  awaitsUpgrade: z.boolean().optional(),
  /** Set once the machine is drained for removal. After that, it can only be deleted. */
  leaving: z.boolean().optional(),
  /** Other machines that a run has begun to replace. Their own records are deleted with them. */
  replacing: z.array(replacementSchema).optional(),
  /** Set on each machine of a pool that is being replaced, until its turn has come. */
  awaitsReplacement: z.boolean().optional(),
  lostHosts: lostHostsSchema.optional(),
  /** The spec's `protect`. The cluster is not destroyed while any of its machines has it. */
  protect: z.boolean().optional(),
  /** Present until a restore has ended. No other operation changes the cluster meanwhile. */
  restoring: restoringSchema.optional(),
  /** From the spec that was last applied. The first release did not record this. */
  spec: z.looseObject({ connection: z.string().optional() }).optional(),
  /** By config key, the disks and devices that Slipway gave it: a size in GiB, or 0 for any. */
  hardware: z.record(z.string(), z.number()).optional(),
  /** The machine's local volumes when it was last stopped, for when Kubernetes is unreachable. */
  localVolumes: z.array(z.looseObject({ name: z.string(), claim: z.string() })).optional(),
  /** Set if the Kubernetes version is separate from the distribution's version. */
  kubeletVersion: z.string().optional(),
  /** Tags that Proxmox did not let the user or token set. Plans do not request them again. */
  refusedTags: z.array(z.string()).optional(),
  requestedHost: z.string().optional(),
  /** Present from the drain of its host until the restore. */
  maintenance: maintenanceSchema.optional(),
  /** With DHCP: the address that the machine was last seen with, if any. */
  address: z.string().optional(),
  /** With DHCP: the previous address, which a kubeconfig may still contain. */
  formerAddress: z.string().optional(),
  prefix: z.number().int().optional(),
  /** The IPv6 address of the first NIC, with its prefix length. */
  ipv6: z.cidrv6().optional(),
  /** Present with DHCP. `address` is the one that the user was asked to reserve. */
  dhcp: z.looseObject({ address: z.string().optional(), prefix: z.number().optional() }).optional(),
  /** Present while a clone still has its template's settings. `host` is where it belongs. */
  clone: z.looseObject({ host: z.string(), fileStorage: z.string() }).optional(),
  /** Present while a VM waits for a boot ISO with secrets. `fileStorage` will hold that ISO. */
  unseeded: z.looseObject({ fileStorage: z.string() }).optional(),
  /** Identifies the secrets that the machine was given. They are kept on the user's computer. */
  secretsId: z
    .string()
    .regex(/^[0-9a-f]+$/)
    .optional(),
  mac: z.string(),
  /** The NICs other than the first. */
  nics: z.array(nicSchema).optional(),
  ssh: z.looseObject({ user: z.string(), hostKey: z.string() }).optional(),
  /** Keys are named as in `keyRecord.ts`. The first release recorded none. */
  sshKeys: z
    .looseObject({
      /** The keys of the computers that were last given access. */
      installed: z.array(z.string()).optional(),
      revoked: z.record(z.string(), z.number()).optional(),
      /** Set until the revoked keys are known to be removed from the machine. */
      mayHaveRevoked: z.boolean().optional(),
    })
    .optional(),
  cluster: z.looseObject({
    name: z.string(),
    distribution: z.string(),
    version: z.string(),
    podCidr: z.string(),
    serviceCidr: z.string(),
    /** Present in a dual-stack cluster. */
    ipv6: z.looseObject({ podCidr: z.string(), serviceCidr: z.string() }).optional(),
    cni: z.string().optional(),
    kubeProxy: z.boolean(),
    apiAddress: z.string().optional(),
    apiHostname: z.string().optional(),
    balancer: z.enum(['haproxy', 'external']).optional(),
    datastore: z.enum(['postgres', 'url']).optional(),
    /** The API address of the external cluster that these machines joined. */
    joins: z.string().optional(),
    /** The defaults that the cluster was created with. It keeps them, and gains no later ones. */
    features: z.array(z.string()).optional(),
  }),
  settings: z.looseObject({
    type: z.preprocess((type) => (type === ADOPTED_TYPE ? 'lxc' : type), z.enum(['vm', 'lxc'])),
    arch: z.enum(['amd64', 'arm64']),
    cpu: z.number(),
    cpuType: z.string(),
    memoryMiB: z.number(),
    diskGiB: z.number(),
    storage: z.string(),
    bridge: z.string(),
    vlan: z.number().optional(),
    startOnBoot: z.boolean(),
    tags: z.array(z.string()),
    /** The options that `vm` has set, so that an option removed from the spec can be unset. */
    vm: z.record(z.string(), z.string()).optional(),
  }),
  /** Fingerprints of settings that are too long, or too private, for a description. */
  digests: z.looseObject({
    firstBoot: z.string(),
    /** The current digest of each `firstBoot` setting. The first release did not record these. */
    firstBootSettings: z.record(z.string(), z.string()).optional(),
    distribution: z.string(),
    /** By name, the digests of the raw settings that cannot change. */
    fixed: z.record(z.string(), z.string()).optional(),
    /** The digest of the settings that are built into the OS image. */
    image: z.string().optional(),
    node: z.string(),
    authorizedKeys: z.string(),
    /** For a load balancer or a database: the machines that it was last configured for. */
    service: z.string().optional(),
    /** For a control-plane node: the lost machines that it blocks. */
    fence: z.string().optional(),
    /** The salted digest of each secret that the machine was given, by its use and its source. */
    secrets: z.record(z.string(), z.string()).optional(),
  }),
  /** By name, the salted digest of each config as Slipway left it, to detect manual edits. */
  configs: z.record(z.string(), z.string()).optional(),
  /** The spec keys whose secrets may be in the machine's configs, so that plans mask them. */
  secretKeys: z.array(z.string()).optional(),
  /** On a control-plane node: fingerprints of its backup timer's settings and the bucket's keys. */
  backupTimer: z
    .looseObject({
      settings: z.string(),
      keys: z.string().optional(),
      /** When the timer was first installed, in ISO 8601. */
      since: z.string().optional(),
    })
    .optional(),
  /** On a control-plane node: MetalLB's pools, so that no other cluster takes those addresses. */
  addressPools: z.array(z.string()).optional(),
  /** An API address that is being added to a running cluster, until the API responds on it. */
  pendingApiAddress: z.string().optional(),
  /** Fingerprints of the add-ons that were installed through this control-plane node. */
  addons: z.record(z.string(), z.string()).optional(),
});

export type MachineRecord = z.infer<typeof recordSchema>;

export function addressOf({ name, address }: MachineRecord): string {
  if (address) return address;
  throw new SlipwayError(`${name} has not received an address from DHCP yet.`, {
    hint: 'Apply its spec to finish setting it up.',
  });
}

export type Ownership =
  | { kind: 'ours'; record: MachineRecord }
  /** A clone or a restored backup: its record names another VMID. */
  | { kind: 'copy'; record: MachineRecord }
  /** `cluster` is the cluster's name in the record, if at least that is readable. */
  | { kind: 'unreadable'; reason: string; isNewer?: boolean; cluster?: string }
  | { kind: 'foreign' };

const MARKER = '<!-- slipway:record';
const RECORD_PATTERN = /<!-- slipway:record\s([^<>]*)-->/;

const formatSchema = z.object({ format: z.number() });
const clusterNameSchema = z.object({ cluster: z.object({ name: z.string() }) });

/** A later release may add a role or a stage without raising the format. */
function isFromLaterRelease(data: unknown, { issues }: z.ZodError): boolean {
  if ((formatSchema.safeParse(data).data?.format ?? 0) > RECORD_FORMAT) return true;
  return issues.every(
    ({ code, input, path }) =>
      code === 'invalid_value' && typeof input === 'string' && path[0] !== 'format',
  );
}

export function fromNewerSlipway(cluster: string | undefined): Ownership {
  const reason = 'its record was written by a newer Slipway';
  return { kind: 'unreadable', reason, isNewer: true, cluster };
}

/** Accepts any distribution name. `readOwnership` also checks that the name is registered. */
export function readRecord(vmid: number, description = ''): Ownership {
  if (!description.includes(MARKER)) return { kind: 'foreign' };
  const damaged = { kind: 'unreadable', reason: 'its record is damaged' } as const;
  let data: unknown;
  try {
    data = JSON.parse(RECORD_PATTERN.exec(description)?.[1] ?? '');
  } catch {
    return damaged;
  }
  const { data: record, error } = recordSchema.safeParse(data, { reportInput: true });
  if (record) return { kind: record.vmid === vmid ? 'ours' : 'copy', record };
  const cluster = clusterNameSchema.safeParse(data).data?.cluster.name;
  return isFromLaterRelease(data, error) ? fromNewerSlipway(cluster) : { ...damaged, cluster };
}

/** ASCII that can neither end the comment nor be changed by Proxmox's percent-encoding. */
function encode(record: MachineRecord): string {
  const type = record.adopted ? ADOPTED_TYPE : record.settings.type;
  const stored = { ...record, settings: { ...record.settings, type } };
  const json = JSON.stringify(stored).replace(/[<>%]|-(?=-)|[^ -~]/g, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
  return `${MARKER} ${json} -->`;
}

/** The description with this record in it. Notes around an earlier record stay as they are. */
export function writeRecord(record: MachineRecord, description = ''): string {
  if (RECORD_PATTERN.test(description)) {
    return description.replace(RECORD_PATTERN, () => encode(record));
  }
  return [description.trimEnd(), noticeFor(record), encode(record)].filter(Boolean).join('\n\n');
}

function noticeFor({ cluster }: MachineRecord): string {
  return (
    `Slipway manages this machine as part of the cluster ${cluster.name}. ` +
    'Add notes as you like, but keep the comment below.'
  );
}

/** The user's own notes. */
export function withoutRecord(record: MachineRecord, description = ''): string {
  const parts = description.replace(RECORD_PATTERN, noticeFor(record)).split(noticeFor(record));
  return parts
    .map((part) => part.replace(/^\n+/, '').trimEnd())
    .filter(Boolean)
    .join('\n\n');
}

export const SLIPWAY_TAG = 'slipway';

/** Tags only help to find our guests; the record decides what is ours. */
export function clusterTag(cluster: string): string {
  return `${SLIPWAY_TAG}-${cluster}`;
}
