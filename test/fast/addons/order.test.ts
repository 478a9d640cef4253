import { describe, expect, it } from 'vitest';
import { readSpecAddons } from '../../../src/addons/specAddons';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { writeFiles } from '../../support/addons';
import { scratchFolder } from '../../support/world';

const HEAD = `apiVersion: slipway/v1
name: a
distribution: k3s
network: { addresses: 192.0.2.50-192.0.2.59/24, gateway: 192.0.2.1, cni: cilium }
controlPlane: { count: 1 }
addons:
`;
const CHART = 'chart: oci://example.com/a';
const DATA = 'data: { k: { env: K } }';

const parsed = (...lines) => parseSpec(HEAD + lines.map((line) => `  ${line}\n`).join(''));

it('moves what is named forward, and before the pod network what Cilium names', async () => {
  const { spec, problems } = parsed(
    'cilium: { after: [crds] }',
    'proxmoxCsi: { after: [metallb] }',
    'metallb: { addresses: 192.0.2.200 }',
    `secrets: { web: { ${DATA} }, early: { ${DATA} } }`,
    `charts: { web: { ${CHART}, after: [web, late] }, other: { ${CHART} } }`,
    'manifests: [{ name: late, path: a.yaml }, { name: crds, path: a.yaml, after: early }]',
  );
  expect(problems).toEqual([]);
  const files = { 'a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n' };
  const { addons } = await readSpecAddons(spec, { specFolder: writeFiles(scratchFolder(), files) });
  expect(addons.map(({ name, phase }) => `${phase} ${name}`)).toEqual([
    'network secret-early',
    'network manifest-crds',
    'workload metallb',
    'workload proxmox-csi',
    'workload secret-web',
    'workload manifest-late',
    'workload chart-web',
    'workload chart-other',
  ]);
});

it('warns of a MetalLB that nothing gives a pool', () => {
  expect(parsed('metallb: {}').problems).toMatchObject([{ severity: 'warning', line: 7 }]);
  expect(parsed('metallb: {}', 'manifests: [pools.yaml]').problems).toEqual([]);
});

describe('an error stands on its line', () => {
  it('for each entry of a cycle', () => {
    const { problems } = parsed(
      `secrets: { a: { ${DATA}, after: [b] } }`,
      `charts: { b: { ${CHART}, after: [cilium, c] } }`,
      'manifests: [{ name: c, path: c.yaml, after: [a] }]',
    );
    const message = expect.stringContaining('a after b after c after a');
    expect(problems).toMatchObject([7, 8, 9].map((line) => ({ line, message })));
  });

  it.each([
    [`charts: { a: { ${CHART}, after: [cilum] } }`, 'Did you mean "cilium"?'],
    [`charts: { a: { ${CHART}, after: [kubeVip] } }`, 'not an add-on in this spec'],
    [`charts: { a: { ${CHART}, after: [a] } }`, 'a after a'],
    ['{ cilium: { after: proxmoxCsi }, proxmoxCsi: {} }', 'before the pod network'],
    ['kubeVip: { version: 1.0.0 }', 'which this cluster does not run'],
    ['cilium: { version: 1.20 }', 'a full version'],
    ['manifests: [{ path: a.yaml, url: "https://example.com/a" }]', 'exactly one of'],
    ['manifests: [{ path: a.yaml, once: true }]', 'requires a name'],
    [`secrets: { a: { type: kubernetes.io/tls, ${DATA} } }`, 'needs tls.crt and tls.key'],
    ['secrets: { a: { data: { k: hunter2 } } }', 'must be a reference to a secret'],
    ['proxmoxCsi: {}\nvolumes: { a: { size: 10MiB } }', 'Did you mean "12MiB"?', 8],
  ])('for %s', (yaml, message, line = 7) => {
    expect(parsed(yaml).problems).toMatchObject([
      { severity: 'error', line, message: expect.stringContaining(message) },
    ]);
  });

  it('for settings of a Cilium that is not installed', () => {
    const { problems } = parseSpec(`${HEAD.replace('cni: cilium', 'cni: none')}  cilium: {}\n`);
    expect(problems).toMatchObject([{ line: 7, message: expect.stringContaining('not the CNI') }]);
  });
});
