// Observations built by hand, so that the planner is tested without a Proxmox.
import { readFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import { descriptorOf } from '../../../../src/distributions/descriptors';
import { parseSpec } from '../../../../src/distributions/parseSpec';
import { distributionCalled } from '../../../../src/distributions/registry';
import { placeAndDescribe } from '../../../../src/engine/diff/desiredMachines';
import { assignTo, matchMachines } from '../../../../src/engine/model/assignment';
import { featuresOf } from '../../../../src/engine/model/desiredRecord';
import { stepId } from '../../../../src/engine/model/stepKey';
import { plan } from '../../../../src/engine/planner/apply';
import { validateGraph } from '../../../../src/engine/schedule/graph';
import { runsKubernetes } from '../../../../src/spec/defaults';

const HOSTS = ['pve1', 'pve2', 'pve3'];
const TIB = 2 ** 40;

export function specFrom(example, changes = {}) {
  const base = parse(readFileSync(`examples/${example}.slipway.yaml`, 'utf8'));
  const { spec, problems } = parseSpec(stringify({ ...base, ...changes }));
  if (!spec) throw new Error(JSON.stringify(problems));
  return spec;
}

function clusterOf(spec, machines) {
  return {
    spec,
    version: spec.version ?? descriptorOf(spec.distribution).versions.default,
    features: featuresOf(spec, distributionCalled(spec.distribution), machines),
  };
}

/** Three roomy hosts with these machines, seen by a login that may do everything. */
export function observation(spec, machines = []) {
  const cluster = clusterOf(spec, machines);
  const storagesOn = (host) =>
    [
      { name: 'local', type: 'dir', content: ['iso', 'import', 'vztmpl'] },
      { name: 'local-lvm', type: 'lvmthin', content: ['images', 'rootdir'] },
      { name: 'local-zfs', type: 'zfspool', content: ['images', 'rootdir'] },
    ].map((storage) => ({ ...storage, host, available: true, totalBytes: 9 * TIB, usedBytes: 0 }));
  const hostFacts = { bridges: ['vmbr0', 'vmbr1'], ssh: { kernel: 'untouched' } };
  return {
    version: cluster.version,
    machines,
    permissions: { has: () => true },
    resources: {
      hosts: HOSTS.map((name) => ({
        name,
        online: true,
        cpus: 64,
        memoryBytes: TIB,
        usedMemoryBytes: 0,
      })),
      guests: machines.map(({ ref }) => ({ ...ref, tags: [], usedMemoryBytes: 0 })),
      storages: HOSTS.flatMap(storagesOn),
      pools: [],
    },
    unverified: [],
    strayIsos: [],
    disks: [],
    preconditions: { networks: new Map() },
    addons: {
      wanted: distributionCalled(spec.distribution).addons(cluster),
      installed: [...new Set(machines.flatMap(({ record }) => Object.keys(record.addons ?? {})))],
      downloads: [],
      problems: [],
    },
    placementFacts: {
      proxmoxVersion: { major: 9, minor: 0 },
      hosts: new Map(HOSTS.map((host) => [host, hostFacts])),
      images: [],
      unlistedStorages: [],
      templates: [],
      pci: { mappings: [{ name: 'igpu', hosts: HOSTS }], uses: [] },
      macHolders: [],
      vmids: {
        free: Array.from({ length: 20 }, (_, index) => (machines.length > 0 ? 200 : 100) + index),
        taken: [],
      },
    },
  };
}

/** The machines of the spec, each with its `changes` if it exists. */
export function desiredMachines(spec, machines) {
  const matches = matchMachines(assignTo(spec, machines).machines, machines);
  const distribution = distributionCalled(spec.distribution);
  return placeAndDescribe(
    clusterOf(spec, machines),
    distribution,
    matches,
    observation(spec, machines),
  ).desiredMachines;
}

function configOf({ name, mac, cluster, settings }) {
  const common = {
    cores: String(settings.cpu),
    memory: String(settings.memoryMiB),
    onboot: settings.startOnBoot ? '1' : '0',
    tags: `slipway;slipway-${cluster.name}`,
  };
  const disk = `${settings.storage}:disk-0,size=${settings.diskGiB}G`;
  const bridge = `bridge=${settings.bridge}`;
  return settings.type === 'vm'
    ? { ...common, name, cpu: settings.cpuType, scsi0: disk, net0: `virtio=${mac},${bridge}` }
    : { ...common, hostname: name, rootfs: disk, net0: `hwaddr=${mac},${bridge}` };
}

/** The machines as a finished apply of the spec leaves them. */
export function built(spec) {
  const addons = observation(spec).addons.wanted.map(({ name, digest }) => [name, digest]);
  const kept = desiredMachines(spec, []).filter(({ record }) => record.role !== 'bootstrap');
  const machines = kept.map(({ record, placement }, index) => {
    const hasSsh = spec.distribution !== 'talos' || !runsKubernetes(record.role);
    return {
      ref: {
        vmid: record.vmid,
        host: placement.host.name,
        type: record.settings.type === 'vm' ? 'qemu' : 'lxc',
      },
      config: configOf(record),
      running: true,
      isReplaced: false,
      record: {
        ...record,
        stage: 'ready',
        address: record.address ?? record.dhcp.address ?? `192.0.2.${150 + index}`,
        ssh: hasSsh ? { user: 'debian', hostKey: 'key' } : undefined,
        addons: record.role === 'control-plane' ? Object.fromEntries(addons) : undefined,
      },
    };
  });
  // What a balancer serves is known only once the machines have their addresses.
  for (const { existing, record } of desiredMachines(spec, machines))
    existing.record.digests.service = record.digests.service;
  return machines;
}

export function planFor(spec, observed) {
  return plan(spec, distributionCalled(spec.distribution), observed);
}

/** For each step's ID, the IDs of all that it waits for, however indirectly. */
export function ancestorsOf(steps) {
  const dependencies = validateGraph(steps);
  const found = new Map();
  const visit = (step) => {
    const id = stepId(step.key);
    if (!found.has(id)) {
      const earlier = dependencies.get(step).flatMap((one) => [stepId(one.key), ...visit(one)]);
      found.set(id, new Set(earlier));
    }
    return found.get(id);
  };
  steps.forEach(visit);
  return found;
}
