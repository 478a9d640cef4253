import { describe, expect, it } from 'vitest';
import { descriptors } from '../../../src/distributions/descriptors';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { isMinorOnly, minorOf } from '../../../src/spec/versions';
import { EXAMPLES, readProjectFile, specOf } from './specs';

function example(name: string) {
  return parseSpec(readProjectFile(`examples/${name}.slipway.yaml`));
}

describe('the examples', () => {
  it.each(EXAMPLES)('$name has no problem', ({ text }) => {
    const { spec, problems } = parseSpec(text);
    expect(problems).toEqual([]);
    expect(spec).toBeDefined();
  });

  it('names, numbers and sizes the machines of every pool', () => {
    const rows = example('k3s-haproxy').machines.map(({ name, role, address, entry }) => {
      const { cpu, memoryMiB, diskGiB } = entry.settings;
      return [name, role, address, entry.host, cpu, memoryMiB, diskGiB].join(' ');
    });
    expect(rows).toEqual([
      'prod-cp-1 control-plane 192.0.2.80 pve1 2 4096 32',
      'prod-cp-2 control-plane 192.0.2.81 pve2 2 4096 32',
      'prod-cp-3 control-plane 192.0.2.82 pve3 2 4096 32',
      'prod-data-1 worker 192.0.2.83 pve2 4 8192 32',
      'prod-data-2 worker 192.0.2.84 pve2 4 8192 32',
      'prod-lb-1 balancer 192.0.2.85 pve1 1 1024 8',
      'prod-lb-2 balancer 192.0.2.86 pve2 1 1024 8',
    ]);
  });

  it('gives OKD its own sizes, no CNI and a bootstrap machine', () => {
    const { spec, machines } = example('okd');
    expect(spec!.network).toMatchObject({ cni: undefined, podCidr: '10.128.0.0/14' });
    expect(machines.at(-1)).toMatchObject({
      name: 'okd-bootstrap-1',
      role: 'bootstrap',
      address: '198.51.100.15',
      entry: { settings: { cpu: 4, memoryMiB: 16384, diskGiB: 100, cpuType: 'host' } },
    });
  });
});

describe('defaults', () => {
  it('fills in what a short spec leaves out', () => {
    expect(specOf('')).toMatchObject({
      version: undefined,
      ssh: { user: 'slipway' },
      proxmox: { volumeVmid: 9999 },
      network: {
        bridge: 'vmbr0',
        dns: ['192.0.2.1'],
        cni: 'flannel',
        kubeProxy: true,
        podCidr: '10.42.0.0/16',
        serviceCidr: '10.43.0.0/16',
      },
    });
  });

  it('lets the nearest setting win, merges maps and replaces lists', () => {
    const machine = { name: 'a', cpu: 6, labels: { b: 'machine' }, image: { template: 900 } };
    const { pools } = specOf({
      defaults: {
        cpu: 3,
        memory: '3GiB',
        tags: ['one'],
        labels: { a: 'defaults', b: 'defaults' },
        image: { url: 'https://example.com/a.qcow2', checksum: 'a'.repeat(64) },
        cloudInit: { ntp: { enabled: true }, runcmd: ['one'] },
      },
      controlPlane: {
        tags: ['two'],
        cloudInit: { ntp: { pools: ['ntp'] }, runcmd: ['two'] },
        machines: [machine],
      },
    });
    const [{ settings, origins }] = pools[0].entries;
    expect(settings).toMatchObject({ cpu: 6, memoryMiB: 3072, tags: ['two'] });
    expect(settings.labels).toEqual({ a: 'defaults', b: 'machine' });
    expect(settings.image).toEqual({ template: 900 });
    expect(settings.cloudInit).toEqual({ ntp: { enabled: true, pools: ['ntp'] }, runcmd: ['two'] });
    expect(origins.cpu).toEqual(['controlPlane', 'machines', 0, 'cpu']);
    expect(origins.memoryMiB).toEqual(['defaults', 'memory']);
    expect(origins.diskGiB).toBeUndefined();
  });

  it('gives a database only the placement settings of defaults', () => {
    const { pools } = specOf('defaults: { cpu: 8, storage: fast }\ndatastore: { postgres: {} }');
    expect(pools[1].entries).toMatchObject([{ settings: { cpu: 2, storage: 'fast' } }]);
  });

  it('does not make a balancer from a Talos image', () => {
    const { pools } = specOf({
      distribution: 'talos',
      defaults: { image: { template: 'talos' } },
      api: { address: '192.0.2.9', haproxy: { count: 1 } },
    });
    const images = pools.map((pool) => pool.entries[0].settings.image);
    expect(images).toEqual([{ template: 'talos' }, undefined]);
  });

  it('gives ARM machines a CPU type that they have', () => {
    const { pools } = specOf(
      'defaults: { arch: aarch64 }\nworkers: { a: { count: 1, arch: amd64 } }',
    );
    expect(pools.map((pool) => pool.entries[0].settings.cpuType)).toEqual([
      'host',
      'x86-64-v2-AES',
    ]);
  });

  it("keeps the file's order of pools whose names are numbers", () => {
    const { pools } = specOf('workers: { 2: { count: 1 }, 01: { count: 1 } }');
    expect(pools.map((pool) => pool.name)).toEqual(['cp', '2', '01']);
  });

  it('needs no control plane with join', () => {
    const text = readProjectFile('examples/kubeadm-minimal.slipway.yaml').replace(
      /controlPlane:\n.*/,
      'join: { server: 192.0.2.70, token: { env: TOKEN } }',
    );
    const { spec, machines } = parseSpec(text);
    expect(spec!.join).toEqual({ server: 'https://192.0.2.70:6443', token: { env: 'TOKEN' } });
    expect(machines.map((machine) => machine.address)).toEqual(['192.0.2.71']);
  });
});

describe('versions', () => {
  it.each([
    ['k3s', '1.30', 'v1.30'],
    ['k3s', '1.34.3', 'v1.34.3+k3s1'],
    ['k3s', 'v1.34.3-k3s2', 'v1.34.3+k3s2'],
    ['kubeadm', '1.40', 'v1.40'],
    ['talos', 'V1.12.6', 'v1.12.6'],
  ])('%s %s is %s', (distribution, written, version) => {
    expect(specOf(`distribution: ${distribution}\nversion: ${written}`).version).toBe(version);
  });

  it.each(descriptors.map(({ name, versions }) => [name, versions.default]))(
    'can pin the default of %s',
    (distribution, version) => {
      const text = readProjectFile('examples/okd.slipway.yaml');
      const pinned = text.replace('distribution: okd', `distribution: ${distribution}`);
      expect(parseSpec(`${pinned}version: ${version}`).spec!.version).toBe(version);
      expect(isMinorOnly(version)).toBe(false);
      expect(isMinorOnly(minorOf(version))).toBe(true);
    },
  );

  it('finds the minor', () => {
    expect(['v1.34.3+k3s1', '4.22.0-okd-scos.10'].map(minorOf)).toEqual(['v1.34', '4.22']);
  });
});
