import { parseSpec } from '../../src/distributions/parseSpec';
import { createAuthority } from '../../src/simulator/certificates';
import { exampleText } from './world';

const labelled = (name, value) => [{ machine: { nodeLabels: { [name]: value } } }];

/** Overrides for the example, with every setting that affects a Talos machine config. */
export async function richTalos(network = {}) {
  const { cert } = await createAuthority('CN=Example CA');
  return {
    network: { dhcp: true, domain: 'example.com', mtu: 1400, dns: ['192.0.2.2'], ...network },
    api: { address: '192.0.2.12', hostname: 'api.example.com' },
    controlPlane: { count: 1, taints: ['dedicated=control:NoSchedule'] },
    workers: {
      general: { count: 1 },
      data: { taints: ['data:NoExecute'], machines: [{ name: 'data.example.com' }] },
    },
    mirrors: {
      httpProxy: 'http://192.0.2.1:3128',
      registries: { 'docker.io': 'http://192.0.2.1:5000' },
      caCertificates: [cert],
    },
    talos: {
      kubernetesVersion: 'v1.34.3',
      patches: {
        all: [...labelled('narrowest', 'all'), { machine: { sysctls: { 'vm.swappiness': '1' } } }],
        controlPlane: labelled('narrowest', 'control-plane'),
        workers: labelled('narrowest', 'workers'),
        pools: { data: labelled('narrowest', 'data') },
      },
    },
  };
}

export function talosCluster(changes = {}) {
  const { spec, machines, problems } = parseSpec(exampleText('talos-csi', changes));
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new Error(JSON.stringify(errors));
  return {
    cluster: { spec, version: spec.version, plannedApiAddress: spec.api.address },
    machines,
  };
}
