import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ciliumValues } from '../../../src/addons/cilium';
import { csiValues } from '../../../src/addons/csi/plugin';
import { METALLB_RELEASE, metallbObjects } from '../../../src/addons/metallb';
import { allAddons } from '../../../src/addons/specAddons';
import { mergeValues } from '../../../src/addons/values';
import { CILIUM_VALUES, talos } from '../../../src/distributions/talos/driver';
import { mergeConfig } from '../../../src/support/config';
import { writeFiles } from '../../support/addons';
import { scratchFolder, smallCluster } from '../../support/world';

const upstream = process.env.SLIPWAY_UPSTREAM;
const read = (name) => readFileSync(join(upstream, name), 'utf8');

function checker(schema) {
  const ajv = new Ajv({ strict: false, validateSchema: false, validateFormats: false });
  const validate = ajv.compile({ ...schema, $schema: undefined });
  return (value) => (validate(value) ? [] : validate.errors.map((error) => error.instancePath));
}

/** These schemas let unknown keys pass, and a misspelt key would silently do nothing. */
function unknownKeys(value, known, descend) {
  return Object.entries(value).flatMap(([key, inner]) => {
    const child = descend(known)?.[key];
    if (child === undefined) return [key];
    return inner.constructor === Object ? unknownKeys(inner, child, descend) : [];
  });
}

const inSchema = (schema) => schema.properties;

describe.skipIf(!upstream)('published schemas', () => {
  it("take Cilium's values, with kube-proxy, and dual-stack on Talos without it", () => {
    const schema = JSON.parse(read('cilium/values-1.20.0.schema.json'));
    const faultsIn = checker(schema);
    const options = { apiHost: '127.0.0.1', apiPort: 6444, nodeCount: 3 };
    for (const kubeProxy of [true, false]) {
      const values = ciliumValues({
        ...options,
        kubeProxy,
        isDualStack: !kubeProxy,
        values: kubeProxy ? {} : CILIUM_VALUES,
      });
      expect(values.ipv6).toEqual(kubeProxy ? undefined : { enabled: true });
      expect(faultsIn(values)).toEqual([]);
      expect(unknownKeys(values, schema, inSchema)).toEqual([]);
    }
    const wrong = ciliumValues({
      ...options,
      values: { operator: { replicas: 'two', replica: 2 } },
    });
    expect(faultsIn(wrong)).toEqual(['/operator/replicas']);
    expect(unknownKeys(wrong, schema, inSchema)).toEqual(['replica']);
  });

  it("have every key of the CSI plugin's values", () => {
    const defaults = parse(read('proxmox-csi/values.yaml'));
    // An empty map, such as that of annotations, takes any key.
    const descend = (known) =>
      Object.keys(known).length > 0 ? known : new Proxy({}, { get: () => ({}) });
    const values = csiValues({ hostAliases: [] }, 'digest');
    expect(unknownKeys(values, defaults, descend)).toEqual([]);
    expect(unknownKeys({ node: { toleration: [] } }, defaults, descend)).toEqual(['toleration']);
  });

  it("take MetalLB's values, laid over the chart's own", () => {
    const faultsIn = checker(JSON.parse(read('metallb/values.schema.json')));
    const defaults = parse(read('metallb/values.yaml'));
    const merged = mergeConfig(defaults, METALLB_RELEASE.values);
    expect(faultsIn(merged)).toEqual([]);
    expect(unknownKeys(METALLB_RELEASE.values, defaults, (values) => values)).toEqual([]);
    expect([merged.frrk8s.enabled, merged.speaker.frr.enabled]).toEqual([false, false]);
    expect(faultsIn(mergeConfig(merged, { speaker: { tolerateMaster: 'yes' } }))).toEqual([
      '/speaker/tolerateMaster',
    ]);
  });

  it("take Cilium's and MetalLB's values with the user's merged over them", async () => {
    const specFolder = writeFiles(scratchFolder(), {
      'cilium.yaml': 'hubble: { relay: { enabled: true } }\noperator: { rollOutPods: true }\n',
      'metallb.yaml': 'frrk8s: { enabled: true }\nspeaker: { logLevel: debug }\n',
    });
    async function merged(ciliumOwn, metallbOwn) {
      const addons = {
        cilium: { valuesFiles: ['cilium.yaml'], values: ciliumOwn },
        metallb: { valuesFiles: ['metallb.yaml'], values: metallbOwn },
      };
      const network = {
        addresses: '192.0.2.50-192.0.2.59/24',
        gateway: '192.0.2.1',
        cni: 'cilium',
      };
      const spec = smallCluster({ network, addons });
      const read = await allAddons(spec, (one) => talos.addons({ spec: one }), { specFolder });
      return read.addons.map(({ contents }) => contents.chart.values);
    }
    const ciliumFaults = checker(JSON.parse(read('cilium/values-1.20.0.schema.json')));
    const metallbFaults = checker(JSON.parse(read('metallb/values.schema.json')));
    const defaults = parse(read('metallb/values.yaml'));
    const faultsIn = ([one, other]) => [
      ...ciliumFaults(one),
      ...metallbFaults(mergeValues(defaults, other)),
    ];

    const key = { $secret: { env: 'KEY' } };
    const good = await merged({ gatewayAPI: { enabled: true }, tls: { ca: { key } } }, {});
    expect(good).toMatchObject([
      { operator: { replicas: 2, rollOutPods: true }, cgroup: CILIUM_VALUES.cgroup },
      { frrk8s: { enabled: true }, speaker: { ignoreExcludeLB: true, logLevel: 'debug' } },
    ]);
    expect(faultsIn(good)).toEqual([]);
    const bad = await merged({ operator: { rollOutPods: 3 } }, { speaker: { tolerateMaster: 3 } });
    expect(faultsIn(bad)).toEqual(['/operator/rollOutPods', '/speaker/tolerateMaster']);
  });

  it.each(metallbObjects(['192.0.2.200-192.0.2.220', '192.0.2.8/32', 'fd00::/120']))(
    'take the $kind',
    (object) => {
      const { spec: crd } = parse(read(`metallb/metallb.io_${object.kind.toLowerCase()}s.yaml`));
      const version = crd.versions.find(({ name }) => `${crd.group}/${name}` === object.apiVersion);
      const schema = version.schema.openAPIV3Schema;
      expect(checker(schema)(object)).toEqual([]);
      expect(unknownKeys(object.spec, schema.properties.spec, inSchema)).toEqual([]);
      const [key] = Object.keys(object.spec);
      expect(checker(schema)({ ...object, spec: { [key]: 'no list' } })).toEqual([`/spec/${key}`]);
    },
  );
});
