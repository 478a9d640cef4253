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
  /** Set on one that is added to a machine, until its system has the address. */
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
  /** Its HA resource and replication jobs, which Proxmox does not let outlive a guest. */
  ha: settingsSchema.optional(),
  replication: z.array(settingsSchema).optional(),
});

/** What a machine that is being replaced hands on to its successor. */
export type Replacement = z.infer<typeof replacementSchema>;

const lostHostsSchema = z.looseObject({
  /** Counts the changes to this list. The record with the highest one is right. */
  generation: z.number().int(),
  hosts: z.array(
    z.looseObject({
      host: z.string(),
      /** The generation that gave it up. Its guests' own records have an earlier one. */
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
  /** Where it belongs. */
  host: z.string(),
  /** Present until a migration is seen through. `restarts`: it is shut down for that. */
  moving: z.looseObject({ from: z.string(), restarts: z.boolean() }).optional(),
  /** The drained host on which it is kept off, with what that took from it. */
  stoppedOn: z.string().optional(),
  wasRunning: z.boolean().optional(),
  startsOnBoot: z.boolean().optional(),
});

const restoringSchema = z.looseObject({
  /** The archive's name, and the SHA-256 of its bytes. */
  backup: z.string(),
  digest: z.string(),
  /** Of the cluster that it holds. A node that is reset can no longer tell. */
  identity: z.string(),
  /** In ISO 8601. */
  startedAt: z.iso.datetime(),
  /** `planned`: it still has its old state. `reset`: it has none. `joined`: it has the backup's. */
  stage: z.enum(['planned', 'reset', 'joined']),
});

/** How far a restore has come on one machine. */
export type Restoring = z.infer<typeof restoringSchema>;

const adoptedSchema = z.looseObject({
  /** The former values of the config keys that Slipway sets. A key that was not set is absent. */
  config: settingsSchema,
  /** The raw `lxc.*` lines that it lacked. */
  rawKeys: z.array(z.string()),
});

/** What it takes to give back a container that Slipway did not make. */
export type Adopted = z.infer<typeof adoptedSchema>;

/** Stored as the type of such a container. A release that would delete it cannot read that. */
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
  /** Present on a container that Slipway did not make, and so never deletes. */
  adopted: adoptedSchema.optional(),
  /** Set on the control plane that starts the cluster, so that no other ever does. */
  founder: z.boolean().optional(),
  /** On a control plane, from the start of a takeover to its end. `join` cannot come back then. */
  takingOver: z.boolean().optional(),
  /** On a control plane: the names of all of them, so that the loss of one shows. */
  peers: z.array(z.string()).optional(),
  /** On a control plane: the balancers and the database, which have no Node to tell of them. */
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
  /** What a run began and has not seen through. */
  unfinished: z.array(disruptionSchema).optional(),
  /** The release that it has begun to take, and from which there is no way back. */
  upgradingTo: z.string().optional(),
  /** Set while an upgrade that the distribution itself runs has not been seen to end. */
  awaitsUpgrade: z.boolean().optional(),
  /** Set once it is drained for good. From then on it can only be deleted. */
  leaving: z.boolean().optional(),
  /** Other machines that a run has begun to replace. Their own records go with their guests. */
  replacing: z.array(replacementSchema).optional(),
  /** Set on each machine of a pool that is being replaced, until its turn has come. */
  awaitsReplacement: z.boolean().optional(),
  lostHosts: lostHostsSchema.optional(),
  /** The spec's `protect`. The cluster is not destroyed while any of its machines has it. */
  protect: z.boolean().optional(),
  /** Present until a restore has ended. No other operation changes the cluster meanwhile. */
  restoring: restoringSchema.optional(),
  /** Of the spec that it was last applied from. The first release did not record this. */
  spec: z.looseObject({ connection: z.string().optional() }).optional(),
  /** By config key, the disks and devices that Slipway gave it: a size in GiB, or 0 for any. */
  hardware: z.record(z.string(), z.number()).optional(),
  /** The local volumes that it had when it was last stopped, for when Kubernetes cannot be asked. */
  localVolumes: z.array(z.looseObject({ name: z.string(), claim: z.string() })).optional(),
  /** Where Kubernetes has a version apart from the distribution's. */
  kubeletVersion: z.string().optional(),
  /** Tags that Proxmox did not let this login set. No plan asks for them again. */
  refusedTags: z.array(z.string()).optional(),
  requestedHost: z.string().optional(),
  /** Present from the drain of its host until the restore. */
  maintenance: maintenanceSchema.optional(),
  /** With DHCP: the address that it was last seen with, if any. */
  address: z.string().optional(),
  /** With DHCP: the one before that, which a kubeconfig may still have. */
  formerAddress: z.string().optional(),
  prefix: z.number().int().optional(),
  /** Of its first NIC, with the prefix. */
  ipv6: z.cidrv6().optional(),
  /** Present with DHCP. `address` is the one that the user was asked to reserve. */
  dhcp: z.looseObject({ address: z.string().optional(), prefix: z.number().optional() }).optional(),
  /** Present while a clone still has its template's settings. Says where it belongs. */
  clone: z.looseObject({ host: z.string(), fileStorage: z.string() }).optional(),
  /** Present while a VM waits for a boot ISO that holds secrets. Says where that goes. */
  unseeded: z.looseObject({ fileStorage: z.string() }).optional(),
  /** Names the secrets, kept on the user's computer, that the machine was given. */
  secretsId: z
    .string()
    .regex(/^[0-9a-f]+$/)
    .optional(),
  mac: z.string(),
  /** Its NICs beside the first. */
  nics: z.array(nicSchema).optional(),
  ssh: z.looseObject({ user: z.string(), hostKey: z.string() }).optional(),
  /** Keys are named as in `keyRecord.ts`. The first release recorded none. */
  sshKeys: z
    .looseObject({
      /** The keys of the computers that were last given access. */
      installed: z.array(z.string()).optional(),
      revoked: z.record(z.string(), z.number()).optional(),
      /** Set until the revoked keys are known to be off the machine. */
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
    /** The API of the cluster, made elsewhere, that these machines joined. */
    joins: z.string().optional(),
    /** The defaults that it was created with. A cluster keeps those, and gains no later ones. */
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
    /** The options that `vm` has set, so that one which leaves the spec is removed. */
    vm: z.record(z.string(), z.string()).optional(),
  }),
  /** Fingerprints of settings that are too long, or too private, for a description. */
  digests: z.looseObject({
    firstBoot: z.string(),
    /** Of each setting in `firstBoot`, as the machine has it now. The first release has none. */
    firstBootSettings: z.record(z.string(), z.string()).optional(),
    distribution: z.string(),
    /** Of the raw settings that cannot change, by name. */
    fixed: z.record(z.string(), z.string()).optional(),
    /** Of the settings that are built into the system's image. */
    image: z.string().optional(),
    node: z.string(),
    authorizedKeys: z.string(),
    /** For a balancer or a database: the machines that it was last set up for. */
    service: z.string().optional(),
    /** For a control plane: the lost machines that it keeps out. */
    fence: z.string().optional(),
    /** The salted digest of each secret that the machine was given, by its use and its source. */
    secrets: z.record(z.string(), z.string()).optional(),
  }),
  /** By name, the salted digest of each config as Slipway left it, to tell an edit by hand. */
  configs: z.record(z.string(), z.string()).optional(),
  /** The spec's keys whose secrets its configs may hold, so that no plan shows what is there. */
  secretKeys: z.array(z.string()).optional(),
  /** On a control plane: fingerprints of its backup timer's settings, and of the bucket's keys. */
  backupTimer: z
    .looseObject({
      settings: z.string(),
      keys: z.string().optional(),
      /** When it first had the timer, in ISO 8601. */
      since: z.string().optional(),
    })
    .optional(),
  /** On a control plane: MetalLB's pools, so that no other cluster takes those addresses. */
  addressPools: z.array(z.string()).optional(),
  /** An API address that a running cluster is gaining, until the API has answered there. */
  pendingApiAddress: z.string().optional(),
  /** Fingerprints of the add-ons that were installed through this control plane. */
  addons: z.record(z.string(), z.string()).optional(),
});

export type MachineRecord = z.infer<typeof recordSchema>;

export function addressOf({ name, address }: MachineRecord): string {
  if (address) return address;
  throw new SlipwayError(`${name} has not got an address from DHCP yet.`, {
    hint: 'Apply its spec to finish setting it up.',
  });
}

export type Ownership =
  | { kind: 'ours'; record: MachineRecord }
  /** A clone or a restored backup: its record names another VMID. */
  | { kind: 'copy'; record: MachineRecord }
  /** `cluster` is the name in the record, if that much can be read. */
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

/** Takes any name for a distribution. `readOwnership` also checks that it is registered. */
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
