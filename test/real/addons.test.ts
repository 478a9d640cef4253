// Real sops and real helm put add-ons into a real kubeadm cluster, hand one over, and remove others.
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { writeFiles } from '../support/addons';
import { powerOnContainer } from './guests/container';
import { LAB_IMAGES } from './kubernetes/cluster';
import { folderOf } from './lab/cache';
import { startChartRegistry } from './lab/chartRegistry';
import type { Lab } from './lab/lab';
import { run } from './lab/programs';
import { scratchFolder } from './lab/sandbox';
import { storyInLab } from './lab/story';

const SECRETS = {
  first: 'first-4f9a1c',
  second: 'second-77be02',
  inValues: 'values-c0ffee',
  inManifest: 'manifest-d15ea5',
  registry: 'registry-0ddba11',
};

const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    names: { kind: 'Widget', plural: 'widgets' },
    scope: 'Namespaced',
    versions: [
      { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
    ],
  },
};

// It installs only after the Secret and the CRD, and its pod is ready only after 8 seconds.
const SHOP = {
  'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'templates/all.yaml': `
{{- if not (lookup "v1" "Secret" "shop" "keys") }}{{ fail "The Secret is not there yet" }}{{ end }}
{{- if .Values.refuse }}{{ fail (printf "%s is %s" .Values.token (b64enc .Values.token)) }}{{ end }}
apiVersion: example.com/v1
kind: Widget
metadata: { name: shop }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: shop }
data: {{ pick .Values "word" "token" "phrase" | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: shop }
spec:
  selector: { matchLabels: { app: shop } }
  template:
    metadata: { labels: { app: shop } }
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      tolerations: [{ operator: Exists }]
      containers:
        - name: shop
          image: busybox
          command: [sh, -c, sleep 9999]
          readinessProbe: { exec: { command: [sh, -c, exit 0] }, initialDelaySeconds: 8 }
`,
};

const FLUX = {
  'Chart.yaml': 'apiVersion: v2\nname: flux\nversion: 2.0.0\n',
  'templates/owner.yaml':
    'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: flux }\ndata: { word: {{ .Values.word }} }\n',
};

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

let registry: Awaited<ReturnType<typeof startChartRegistry>>;
afterAll(() => registry?.close());

let folder: string;
let recipient: string;
/** All that Slipway printed. */
let output = '';

function helm(...args: string[]): Promise<string> {
  const env = { KUBECONFIG: lab.computer.kubeconfig, HOME: folder };
  return run([join(folderOf('conda'), 'bin', 'helm'), ...args], { env });
}

async function saveEncrypted(path: string, content: object, ...options: string[]) {
  writeFiles(folder, { 'plain.yaml': stringify(content) });
  const sops = [join(folderOf('sops'), 'sops'), '--encrypt', `--age=${recipient}`, ...options];
  await lab.saveBesideSpec(path, await run([...sops, join(folder, 'plain.yaml')]));
}

async function slipway(command: string, ...options: string[]) {
  const outcome = await lab.attemptSlipway(command, ...options);
  output += outcome.stdout + outcome.stderr;
  return outcome;
}

async function succeed(command: string, ...options: string[]): Promise<string> {
  const { exitCode, stdout, stderr } = await slipway(command, ...options);
  expect(exitCode, stdout + stderr).toBe(0);
  return stdout;
}

const plan = async () => JSON.parse(await succeed('plan', '--json'));
const get = async (namespace: string, object: string) =>
  JSON.parse(await lab.kubectl(['get', `--namespace=${namespace}`, object, '--output=json']));
const exists = async (namespace: string, object: string) =>
  (await lab.kubectl(['get', `--namespace=${namespace}`, object, '--ignore-not-found'])) !== '';

const token = { sops: 'keys.sops.yaml', key: 'token' };
const flux = (word: string) => ({
  chart: 'oci://charts.example.com/team/flux',
  version: '2.0.0',
  namespace: 'flux-system',
  values: { word },
  once: true,
});

function allAddons(shopValues = {}, fluxWord = 'slipway') {
  return {
    secrets: { keys: { namespace: 'shop', data: { token }, after: ['crds'] } },
    charts: {
      shop: {
        chart: 'shop',
        namespace: 'shop',
        valuesFiles: ['values.yaml', { sops: 'values.sops.yaml' }],
        values: { token: { $secret: token }, ...shopValues },
        wait: true,
      },
      flux: flux(fluxWord),
    },
    manifests: [
      { name: 'crds', path: 'crds.yaml' },
      { name: 'login', sops: 'login.sops.yaml' },
    ],
  };
}

function useAddons(addons: object): Promise<void> {
  const { settings } = lab.mirror;
  const login = { username: 'ci', password: { env: 'REGISTRY_PASSWORD' } };
  const mirror = { 'charts.example.com': { url: `${registry.url}/v2/cache`, ...login } };
  return lab.useExample('kubeadm-minimal', {
    network: { cni: 'none' },
    kubeadm: LAB_IMAGES,
    workers: undefined,
    mirrors: { ...settings, registries: { ...settings.registries, ...mirror } },
    addons,
  });
}

test('one apply installs a CRD, a Secret and charts in the order given, and waits', async () => {
  folder = scratchFolder('addons');
  const identity = await run(['age-keygen']);
  recipient = /age1\w+/.exec(identity)[0];
  const PATH = [folderOf('sops'), process.env.PATH].join(delimiter);
  Object.assign(lab.env, { PATH, SOPS_AGE_KEY: identity, REGISTRY_PASSWORD: SECRETS.registry });

  await helm('package', writeFiles(join(folder, 'flux'), FLUX), `--destination=${folder}`);
  const archive = readFileSync(join(folder, 'flux-2.0.0.tgz'));
  const chart = { repository: 'cache/team/flux', name: 'flux', version: '2.0.0', archive };
  registry = await startChartRegistry(chart, `ci:${SECRETS.registry}`);
  for (const [name, text] of Object.entries(SHOP)) await lab.saveBesideSpec(`shop/${name}`, text);
  await lab.saveBesideSpec('crds.yaml', stringify(CRD));
  await lab.saveBesideSpec('values.yaml', 'word: hello\nphrase: overridden\n');
  await saveEncrypted('keys.sops.yaml', { token: SECRETS.first });
  await saveEncrypted('values.sops.yaml', { phrase: SECRETS.inValues });
  const login = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' } };
  const stringData = { password: SECRETS.inManifest };
  await saveEncrypted(
    'login.sops.yaml',
    { ...login, stringData },
    '--encrypted-regex=^stringData$',
  );
  await useAddons(allAddons());

  await succeed('apply', '--yes', '--verbose');
  expect((await get('shop', 'deployment/shop')).status.readyReplicas).toBe(1);
  const listed = ['get', 'configmaps', '-A', '--selector=slipway/inventory', '--output=json'];
  const inventories = JSON.parse(await lab.kubectl(listed)).items.map(({ metadata }) => metadata);
  expect(
    inventories.sort((a, b) => a.resourceVersion - b.resourceVersion).map(({ name }) => name),
  ).toEqual(
    ['manifest-crds', 'secret-keys', 'chart-shop', 'chart-flux', 'manifest-login'].map(
      (name) => `slipway-addon-${name}`,
    ),
  );
  expect((await get('shop', 'secret/keys')).data).toEqual({ token: btoa(SECRETS.first) });
  expect((await get('default', 'secret/login')).data).toEqual({
    password: btoa(SECRETS.inManifest),
  });
  expect((await get('shop', 'configmap/shop')).data).toEqual({
    word: 'hello',
    token: SECRETS.first,
    phrase: SECRETS.inValues,
  });
  expect((await get('flux-system', 'configmap/flux')).data.word).toBe('slipway');
  expect(await plan()).toMatchObject({ changes: [] });
});

test('a second apply brings a changed secret, and leaves the once release as another changed it', async () => {
  const archive = join(folder, 'flux-2.0.0.tgz');
  await helm('upgrade', 'flux', archive, '-n=flux-system', '--set=word=outside');
  await saveEncrypted('keys.sops.yaml', { token: SECRETS.second });
  await useAddons(allAddons({ word: 'ahoy' }, 'edited'));

  const masked = { from: '<secret>', to: '<secret>' };
  expect((await plan()).changes.map(({ target, details }) => [target, details])).toEqual([
    ['addon/secret-keys', [{ key: 'addons.secrets.keys.data.token', ...masked }]],
    [
      'addon/chart-shop',
      [
        { key: 'addons.charts.shop.values.token', ...masked },
        { key: 'addons.charts.shop.values.word', from: 'hello', to: 'ahoy' },
      ],
    ],
  ]);
  await succeed('apply', '--yes', '--verbose');
  expect((await get('shop', 'secret/keys')).data).toEqual({ token: btoa(SECRETS.second) });
  expect((await get('shop', 'configmap/shop')).data.token).toBe(SECRETS.second);
  expect((await get('flux-system', 'configmap/flux')).data.word).toBe('outside');
  expect(JSON.parse(await helm('history', 'flux', '-n=flux-system', '-o=json'))).toHaveLength(2);
});

test('a plan without the key changes nothing, and says what it could not compare', async () => {
  const key = lab.env.SOPS_AGE_KEY;
  delete lab.env.SOPS_AGE_KEY;
  const { changes, problems } = await plan();
  lab.env.SOPS_AGE_KEY = key;
  expect(changes).toEqual([]);
  const unchecked = problems.flatMap(
    ({ message }) => /of (\S+) were not compared/.exec(message)?.[1] ?? [],
  );
  expect(new Set(unchecked)).toEqual(new Set(['secret-keys', 'chart-shop', 'manifest-login']));
});

test("helm's error shows no secret", async () => {
  await useAddons(allAddons({ refuse: true }));
  const { exitCode, stderr } = await slipway('apply', '--yes');
  expect(exitCode).toBe(1);
  expect(stderr).toContain('*** is ***');
});

test('apply uninstalls nothing, and the command that it offers does, with consent for data', async () => {
  await useAddons({});
  expect(await succeed('apply', '--yes')).toContain('slipway addon uninstall SPEC chart-shop');
  expect(await exists('shop', 'deployment/shop')).toBe(true);

  expect((await slipway('addon uninstall', 'flux', '--yes')).exitCode).toBe(1);
  const refused = await slipway('addon uninstall', 'crds', '--yes');
  expect(refused.exitCode).toBe(1);
  expect(refused.stderr).toContain('CustomResourceDefinition widgets.example.com');
  expect(await exists('shop', 'widget/shop')).toBe(true);

  expect(await succeed('addon uninstall', 'chart-shop', '--yes', '--delete-data')).toContain(
    'Deployment shop',
  );
  expect(await exists('shop', 'deployment/shop')).toBe(false);
  await succeed('addon uninstall', 'keys', '--yes');
  await succeed('addon uninstall', 'crds', '--yes', '--delete-data');
  expect(await lab.kubectl(['get', 'secrets,crds', '--namespace=shop', '--output=name'])).toBe('');
  expect(await exists('default', 'namespace/shop')).toBe(true);
  expect((await get('flux-system', 'configmap/flux')).data.word).toBe('outside');
});

test('no secret is in any output, record or inventory', async () => {
  const inventories = await lab.kubectl(['get', 'configmaps', '-n=kube-system', '--output=yaml']);
  const seen = output + JSON.stringify(lab.machines()) + inventories;
  const forms = Object.values(SECRETS).flatMap((secret) => [secret, btoa(secret)]);
  expect(forms.filter((form) => seen.includes(form))).toEqual([]);
});
