// What the editor offers for the keys that came after the first release.
import { describe, expect, it } from 'vitest';
import { addressFix, isAddressConflict } from '../../../src/extension/language/text/addressFix';
import { mapAt } from '../../../src/extension/language/text/cursor';
import { fixesFor } from '../../../src/extension/language/text/fixes';
import {
  addonOffers,
  networkOffers,
  versionChoices,
} from '../../../src/extension/language/text/ownOffers';
import {
  SECTION_SNIPPETS,
  sectionSnippetsFor,
} from '../../../src/extension/language/text/sectionSnippets';
import { slotAt } from '../../../src/extension/language/text/slot';
import { SpecText, yamlValue } from '../../../src/extension/language/text/specText';
import { isChoice } from '../../../src/extension/language/text/valueKinds';
import { schemaCompletions, schemaHover } from '../../../src/extension/language/text/yamlService';
import { readNetworkFacts } from '../../../src/operations/preview/networkFacts';
import { offersFor } from '../../../src/operations/preview/offers';
import { previewCluster } from '../../../src/operations/preview/preview';
import { newestReleases, versionOffers } from '../../../src/operations/preview/versionOffers';
import { ageKey } from '../../support/archives';
import { startWorld } from '../../support/world';
import { complete, network } from '../spec/specs';

/** A whole spec that starts with this YAML, in which `|` is the cursor. */
function at(yaml: string, whole = complete) {
  const before = yaml.slice(0, yaml.indexOf('|')).split('\n');
  const text = new SpecText(whole(yaml.replace('|', '')));
  const position = { line: before.length - 1, character: before.at(-1).length };
  return { text, position, slot: slotAt(text, position) };
}

function applied(text, { span, newText }) {
  const offset = (column) => text.offsetAt({ line: span.line - 1, character: column - 1 });
  const { source } = text;
  return new SpecText(
    source.slice(0, offset(span.column)) + newText + source.slice(offset(span.endColumn)),
  );
}

const errorsIn = (problems) => problems.filter(({ severity }) => severity === 'error');
const valuesOf = (offers) => offers.map(({ value }) => value);

/** By the map that holds them. A `-` is an item of a list. */
const KEYS = {
  '': 'extends protect rollout networks backup',
  rollout: 'maxUnavailable',
  network: 'addresses ipv6',
  'network.ipv6': 'addresses gateway podCidr serviceCidr',
  'networks.lan': 'bridge vlan mtu addresses gateway dns',
  defaults: 'network nics firmware vm',
  'workers.web.machines.-': 'network nics firmware vm',
  'defaults.image': 'file',
  'datastore.postgres': 'password',
  talos: 'secrets patches',
  'addons.cilium': 'version values valuesFiles',
  'addons.metallb': 'version values valuesFiles',
  'addons.proxmoxCsi': 'version values valuesFiles',
  'addons.kubeVip': 'version',
  'addons.secrets.login': 'namespace data',
  'addons.charts.app': 'valuesFiles wait once after',
  'addons.manifests.-': 'name path url once after',
  mirrors: 'noProxy apt',
  'mirrors.registries.quay': 'url username password',
  backup: 'encryptTo keep schedule s3',
  'backup.s3': 'endpoint bucket prefix region accessKey secretKey',
  'ssh.password': 'sops key',
};

/** The YAML down to that map, and the start of a line in it. */
function opening(parent: string): string {
  const parts = parent ? parent.split('.') : [];
  const steps = parts.map((part, depth) =>
    part === '-' ? '- ' : `${part}:\n${'  '.repeat(depth + 1)}`,
  );
  return steps.join('');
}

describe.each(Object.entries(KEYS))('in "%s"', (parent, words) => {
  const keys = words.split(' ');

  it('each key completes', async () => {
    const { text, position } = at(`${opening(parent)}|`, String);
    const labels = (await schemaCompletions(text.source, position)).map(({ label }) => label);
    expect(labels).toEqual(expect.arrayContaining(keys));
  });

  it('each key has a hover, and its misspelling a quick fix', async () => {
    for (const key of keys) {
      const { text, position } = at(`${opening(parent)}${key[0]}|${key.slice(1)}: x`);
      expect(await schemaHover(text.source, position), key).toMatch(/\w+ \w+/);
      const slipped = at(`${opening(parent)}${key}${key.at(-1)}|: x`).text;
      const fixes = slipped.problems.flatMap((problem) => fixesFor(slipped, problem));
      expect(
        fixes.map(({ newText }) => newText),
        key,
      ).toContain(key);
    }
  });
});

it('an anchor key has a hover', async () => {
  const { text, position } = at('x-sma|ll: 1');
  expect(await schemaHover(text.source, position)).toContain('anchors');
});

it('a key with a few values is told from the others', () => {
  const { text } = at('|');
  const paths = ['apiVersion', 'distribution', 'protect', 'defaults.firmware', 'name', 'api'];
  const chosen = paths.filter((path) => isChoice(text, { path: path.split('.') }));
  expect(chosen).toEqual(paths.slice(0, 4));
});

it.each(SECTION_SNIPPETS)('the snippet "$description" is offered, and valid', async (snippet) => {
  const { parent, body } = snippet;
  const own = '  addresses: 192.0.2.50-192.0.2.69/24\n  gateway: 192.0.2.1\n';
  const start = parent === 'network' ? `network:\n${own}  ` : opening(parent);
  const { text, position } = at(`${start}|`);
  expect(sectionSnippetsFor(mapAt(text, position))).toContain(snippet);

  const lines = body.join(parent ? '\n  ' : '\n').replace(/\$\{\d+:(.*?)\}/g, '$1');
  const filled = lines.replace('age1...', (await ageKey()).recipient);
  const after = at(`${start}${filled}\n${parent ? '  ' : ''}|`);
  expect(errorsIn(after.text.problems)).toEqual([]);
  expect(sectionSnippetsFor(mapAt(after.text, after.position))).not.toContain(snippet);
});

it("`nics` offers the spec's networks, and `after` its other add-ons", () => {
  const nics = at('defaults: { nics: [|] }\nnetworks: { ceph: { addresses: 198.51.100.0/24 } }');
  expect(nics.slot.kind).toBe('networkName');
  expect(networkOffers(nics.text)).toEqual([{ value: 'ceph', detail: '198.51.100.0/24' }]);

  const { text, slot } = at(`addons:
  charts: { app: { after: [|] }, db: {} }
  secrets: { login: {} }
  manifests: [a.yaml, { name: crds }]
  metallb: {}
${network('cni: cilium')}`);
  expect(slot.kind).toBe('addonName');
  expect(valuesOf(addonOffers(text, slot))).toEqual(['cilium', 'metallb', 'login', 'db', 'crds']);
});

it("Proxmox offers a further network's bridges, and the images that are not Slipway's", async () => {
  const world = await startWorld();
  for (const name of ['debian.qcow2', 'slipway-debian.qcow2'])
    world.proxmox.state
      .storage('local')
      .put('pve1', `import/${name}`, { content: 'import', sizeBytes: 1 });
  const offered = (yaml) => world.withSession(({ client }) => offersFor(client, at(yaml).slot));
  expect(valuesOf(await offered('networks: { ceph: { bridge: | } }'))).toContain('vmbr1');
  expect(await offered('defaults: { image: { file: | } }')).toEqual([
    { value: 'local:import/debian.qcow2', detail: 'only on pve1' },
  ]);
  expect(yamlValue('local:import/debian.qcow2')).toBe('local:import/debian.qcow2');
});

describe('versions', () => {
  const okd = `distribution: okd\n${network('domain: a.example')}\napi: { address: 192.0.2.9, external: true }`;

  it.each([
    ['version: |', /^v1\.\d+\.\d+\+k3s1$/],
    ['version: |\ndistribution: kubeadm', /^v1\.\d+\.\d+$/],
    ['version: |\ndistribution: talos', /^v1\.\d+\.\d+$/],
    [`version: |\n${okd}`, /-okd-scos\.\d+$/],
    ['talos: { kubernetesVersion: | }\ndistribution: talos\nversion: 1.12', /^v1\.\d+\.\d+$/],
  ])('all that are offered in %j are valid, and some are releases', async (yaml, release) => {
    const { text, slot } = at(yaml);
    const choices = versionChoices(text, slot);
    const releases = await (
      await startWorld()
    ).withSession((session) => newestReleases(session, choices));
    const offered = valuesOf(versionOffers(choices, releases));
    expect(offered.filter((value) => release.test(value)).length).toBeGreaterThan(1);
    expect(offered).toEqual(expect.arrayContaining(valuesOf(versionOffers(choices))));
    for (const value of offered) {
      const filled = applied(text, { span: slot.span, newText: yamlValue(value) });
      expect(errorsIn(filled.problems), value).toEqual([]);
    }
  });

  it.each(['cilium', 'kubeVip', 'metallb', 'proxmoxCsi'])('%s offers its default', (addon) => {
    const { text, slot } = at(`addons: { ${addon}: { version: | } }`);
    expect(valuesOf(versionOffers(versionChoices(text, slot)))).toEqual([
      expect.stringMatching(/^v?\d+\.\d+\.\d+$/),
    ]);
  });

  it.each(['latest', 'v1.12'])('a quick fix replaces %s', (version) => {
    const { text } = at(`version: ${version}|`);
    expect(applied(text, fixesFor(text, text.problems[0])[0]).problems).toEqual([]);
  });
});

describe('a taken address', () => {
  const range = (addresses) => `network: { addresses: ${addresses}, gateway: 192.0.2.1 }`;

  // The guests have 192.0.2.20 to 25, and another spec 26 to 30.
  it.each([
    ['api: { address: 192.0.2.21 }', 'address: 192.0.2.31 }'],
    ['controlPlane: { machines: [{ address: "192.0.2.21/24" }] }', 'address: 192.0.2.31/24 }'],
    [range('192.0.2.21-23/24'), 'addresses: 192.0.2.31-192.0.2.33/24,'],
    [range('192.0.2.21-250/24'), 'addresses: 192.0.2.251/24,'],
    [range('[192.0.2.21, 192.0.2.90-99/24]'), '[192.0.2.31, 192.0.2.90-99/24]'],
    ['addons: { metallb: { addresses: [192.0.2.16-192.0.2.47] } }', '[192.0.2.70-192.0.2.101]'],
  ])('in %j is replaced by a free one', async (yaml, repaired) => {
    const world = await startWorld();
    await world.withSession(async ({ client }) => {
      const errorsOf = async ({ spec }) => errorsIn((await previewCluster(client, spec)).problems);
      const text = new SpecText(complete(yaml));
      const problem = (await errorsOf(text)).find(isAddressConflict);
      const fix = addressFix(text, problem, await readNetworkFacts(client), [
        '192.0.2.26-192.0.2.30',
      ]);
      const fixed = applied(text, fix);
      expect(fixed.source).toContain(repaired);
      expect(await errorsOf(fixed)).toEqual([]);
    });
  });
});
