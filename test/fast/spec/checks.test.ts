import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { K3S_AGENT_KEYS, K3S_SERVER_KEYS } from '../../../src/distributions/k3s/flags';
import { expectProblems, network } from './specs';

const OKD = `distribution: okd\n${network('domain: example.com')}`;
const machines = (...entries: string[]) => `controlPlane: { machines: [${entries.join(', ')}] }`;

describe('duplicates', () => {
  it.each([
    ['address', '192.0.2.9', '192.0.2.9/24'],
    ['name', 'a', 'a'],
    ['mac', '02:00:00:00:00:0a', '02-00-00-00-00-0A'],
    ['vmid', '800', '"800"'],
  ])('marks one %s on a control plane and a worker on both lines', (key, first, second) => {
    const worker = `workers: { a: { machines: [${key}: ${second}] } }`;
    expectProblems(
      `${machines(`${key}: ${first}`)}\n${worker}`,
      /^1 error: .* duplicate.* workers.a.machines\[0\]/,
      /^2 error: .* duplicate.* controlPlane.machines\[0\]/,
    );
  });

  it("marks the API address and a machine's, unless the balancer is external", () => {
    const machine = machines('address: 192.0.2.9');
    expectProblems(`api: { address: 192.0.2.9 }\n${machine}`, /^1 error: api/, /^2 error: control/);
    expectProblems(`api: { address: 192.0.2.9, external: true }\n${machine}`);
  });

  it('marks both keys of which a pool may have only one', () => {
    expectProblems(
      'controlPlane:\n  count: 1\n  machines: [{}]',
      /^2 error: .* only one/,
      /^3 error/,
    );
  });
});

describe('one problem on the first line', () => {
  it.each([
    [
      'network: { addresses: 192.0.2.1-2/24, gateway: 192.0.2.1, dns: 192.0.2.2 }',
      /has addresses for 0 of 1/,
    ],
    ['network: { addresses: 192.0.2.50-60/24, gateway: 192.0.3.1 }', /gateway .* outside/],
    ['network: { addresses: 192.0.2.50-60/24, gateway: 192.0.2.255 }', /broadcast/],
    ['network: { addresses: 192.0.2.50-192.0.3.9/24, gateway: 192.0.2.1 }', /same \/24/],
    [
      'network: { addresses: 192.0.2.60-50/24, gateway: 192.0.2.1 }',
      /Write the lower address first/,
    ],
    ['network: { addresses: 192.0.2.50-60/24 }', /gateway is required/],
    ['network: { gateway: 192.0.2.1 }', /addresses is required/],
    [`${machines('address: 192.0.2.9')}\nnetwork: { gateway: 192.0.2.1 }`, /needs the prefix/],
    [machines('address: 198.51.100.9/24'), /does not contain the gateway/],
    [machines('mac: 01:00:5E:00:00:01'), /multicast/],
    [machines('vmid: 9999'), /owns the volumes/],
    ['api: { address: 198.51.100.9 }', /api.address .* outside .* 192.0.2.0\/24/],
    ['api: { haproxy: { count: 2 } }', /api.address is required/],
    ['controlPlane: { count: 3 }', /api.address is required with 3/],
    ['controlPlane: { count: 0 }', /at least one/],
    ['controlPlane: { cpu: 4 }', /needs one of count, hosts or machines/],
    ['workers: { lb: { count: 1 } }', /reserved/],
    [`workers: { ${'w'.repeat(40)}: { count: 1 } }\nname: ${'n'.repeat(40)}`, /longer than 63/],
    [network('podCidr: 192.0.0.0/16'), /podCidr .* overlaps 192.0.2.0\/24/],
    [network('podCidr: 10.0.0.0/8'), /overlaps 10.43.0.0\/16 of network.serviceCidr/],
    [network('podCidr: 10.42.1.0/16'), /Did you mean "10.42.0.0\/16"/],
    ['network: { addresses: 10.42.0.5-9/24, gateway: 10.42.0.1 }', /\(the default\) overlaps/],
    [network('kubeProxy: false'), /Flannel/],
    ['addons: { metallb: { addresses: [192.0.2.60-192.0.2.80] } }', /overlaps network.addresses/],
    ['volumes: { media: { size: 4 } }', /need the CSI plugin/],
    ['addons: { proxmoxCsi: }\ndefaults: { type: lxc }', /every node here is a container/],
    [`name: ${'n'.repeat(49)}\naddons: { proxmoxCsi: }`, /at most 48 characters/],
    ['proxmox: { volumeVmid: 100 }\naddons: { proxmoxCsi: }', /above 100/],
    ['defaults: { memory: 8 }', /minimum of 2 GiB.*did you mean 8GiB/],
    ['defaults: { cpu: 1 }\ndistribution: kubeadm', /minimum of 2 cores/],
    [`defaults: { disk: 32 }\n${OKD}`, /minimum of 100 GiB/],
    ['defaults: { cpuType: kvm64 }\ndistribution: talos', /too old for talos/],
    [`defaults: { cpuType: x86-64-v2-AES }\n${OKD}`, /x86-64-v3/],
    ['defaults: { type: lxc }\ndistribution: kubeadm', /only k3s/],
    ['defaults: { type: lxc, pci: [igpu] }', /only on VMs/],
    ['defaults: { packages: [vim] }\ndistribution: talos', /neither apt nor cloud-init/],
    ['defaults: { image: { url: "https://example.com/a.img" } }', /has a url but no checksum/],
    ['defaults: { tags: [slipway-other] }', /Slipway sets/],
    ['version: 1.30\ndistribution: kubeadm', /v1.30 is too old.* 1.31/],
    ['version: v1.34.3+k3s1\ndistribution: kubeadm', /not a valid kubeadm version/],
    ['talos: { extensions: [] }', /the distribution is k3s/],
    [
      'talos: { patches: { pools: { gpu: [] } } }\ndistribution: talos',
      /is not a pool under workers/,
    ],
    ['datastore: { postgres: { count: 2 } }', /exactly one/],
    ['datastore: { postgres: {} }\ndistribution: talos', /works with k3s and kubeadm/],
    [`${network('mtu: 1400')}\ndistribution: okd`, /domain is required/],
    [`okd: { serveDhcp: true }\n${OKD}`, /needs api.haproxy/],
    ['ssh: { user: root }', /cannot be root/],
    ['k3s: { config: { cluster-cidr: 10.0.0.0/16 } }', /Use network.podCidr/],
    ['k3s: { agentConfig: { node-name: a } }', /Use the machine's name/],
    ['k3s: { config: { flannel-backend: none } }', /network.cni/],
    ['k3s: { config: { kubelet-arg: { max-pods: 200 } } }', /list of values/],
    ['defaults: { cloudInit: { ssh_keys: {} } }', /host keys/],
    ['defaults: { cloudInit: { runcmd: reboot } }', /must be a list/],
    [
      'kubeadm: { clusterConfiguration: { kubernetesVersion: a } }\ndistribution: kubeadm',
      /Use version/,
    ],
  ])('error: %s', (yaml, message) => {
    expectProblems(yaml, new RegExp(`^1 error: .*${message.source}`));
  });

  it.each([
    ['controlPlane: { count: 2 }\napi: { address: 192.0.2.9 }', /even number of etcd members/],
    ['defaults: { cpu: 1 }', /minimum of 2 cores/],
    ['k3s: { config: { disabel: [traefik] } }', /Did you mean "disable"/],
    ['k3s: { agentConfig: { disable: [traefik] } }', /is for servers/],
    ['workers: { a: { machines: [{ cpu: 4 }, { vmid: 800 }] } }', /Give this entry a name/],
  ])('warning: %s', (yaml, message) => {
    expectProblems(yaml, new RegExp(`^1 warning: .*${message.source}`));
  });
});

describe('no problem', () => {
  it.each([
    'api: { address: 198.51.100.9, external: true }',
    'controlPlane: { count: 2 }\napi: { address: 192.0.2.9 }\ndatastore: { url: { file: db.txt } }',
    'network: { dhcp: true }',
    'workers: { idle: { count: 0 } }',
    'defaults: { memory: 1GiB }\ncontrolPlane: { count: 1, memory: 2GiB }\nworkers: { a: { count: 1 } }',
    'defaults: { cloudInit: { users: [name: me], runcmd: [ls], packages: [vim] } }',
    'k3s: { config: { kubelet-arg+: [max-pods=200], flannel-backend: wireguard-native } }',
    "addons: { manifests: ['my apps\\a.yaml', 'https://example.com/a.yaml?ref=v1'] }",
  ])('%s', (yaml) => expectProblems(yaml));
});

const upstream = process.env.SLIPWAY_UPSTREAM;

it.skipIf(!upstream)("knows the keys that k3s's source has", () => {
  const flags = JSON.parse(readFileSync(join(upstream!, 'k3s', 'flags.json'), 'utf8'));
  expect(K3S_SERVER_KEYS).toEqual(new Set(flags.server));
  expect(K3S_AGENT_KEYS).toEqual(new Set(flags.agent));
});
