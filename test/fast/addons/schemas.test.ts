import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ciliumValues } from '../../../src/addons/cilium';
import { csiValues } from '../../../src/addons/csi/plugin';
import { METALLB_RELEASE, metallbObjects } from '../../../src/addons/metallb';
import { CILIUM_VALUES } from '../../../src/distributions/talos/driver';
import { mergeConfig } from '../../../src/support/config';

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
  it("take Cilium's values, with kube-proxy, and on Talos without it", () => {
    const schema = JSON.parse(read('cilium/values-1.20.0.schema.json'));
    const faultsIn = checker(schema);
    const options = { apiHost: '127.0.0.1', apiPort: 6444, nodeCount: 3 };
    for (const kubeProxy of [true, false]) {
      const values = ciliumValues({
        ...options,
        kubeProxy,
        values: kubeProxy ? {} : CILIUM_VALUES,
      });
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

  it.each(metallbObjects(['192.0.2.200-192.0.2.220', '192.0.2.8/32']))(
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
