import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { readKubeconfigFile } from '../../../../src/kubernetes/kubeconfig/access';
import { findEarlierName } from '../../../../src/kubernetes/kubeconfig/earlierName';
import { describeEdits } from '../../../../src/kubernetes/kubeconfig/edits';
import { mergeKubeconfig } from '../../../../src/kubernetes/kubeconfig/merge';
import { runCli } from '../../../support/cli';
import { CLUSTERS, fixture } from '../../release/fixtures';
import { accessTo, base64, kubeconfigOf, temporaryHome } from './fixtures';

const TUNNEL = 'https://127.0.0.1:16443';
let home;
beforeEach(() => {
  home = temporaryHome();
});

const merge = (more = {}) =>
  mergeKubeconfig({ name: 'lab', owner: 'lab', env: home.env, access: accessTo('lab'), ...more });

/** An undefined value removes its key. */
function edit(kind, changes) {
  const config = home.read();
  Object.assign(config[`${kind}s`][0][kind], changes);
  home.write(stringify(config));
}

const TOKEN_LOGIN = {
  token: 'my-own-token',
  'client-certificate-data': undefined,
  'client-key-data': undefined,
};

describe('an entry that was edited', () => {
  beforeEach(async () => {
    await merge();
    edit('cluster', { server: TUNNEL });
    edit('user', TOKEN_LOGIN);
  });

  test('is kept where nobody is asked, and the question quotes no credential', async () => {
    const before = home.text();
    const { keptEdits, outcome, server } = await merge();
    expect([outcome, server, home.text()]).toEqual(['unchanged', TUNNEL, before]);
    expect(describeEdits(keptEdits).split('\n')).toEqual([
      `The cluster "lab": server ${TUNNEL} becomes https://192.0.2.10:6443.`,
      'The user "lab": client-certificate-data is added.',
      'The user "lab": client-key-data is added.',
    ]);
  });

  test('has its other keys refreshed, and is asked about again', async () => {
    const access = accessTo('rebuilt');
    expect(await merge({ access })).toMatchObject({ outcome: 'updated' });
    expect(home.entry('cluster', 'lab')).toMatchObject({
      server: TUNNEL,
      'certificate-authority-data': base64(access.certificateAuthority),
    });
    expect(Object.keys(home.entry('user', 'lab'))).toEqual(['extensions', 'token']);
    expect((await merge({ access })).keptEdits).toHaveLength(3);
  });

  test('is replaced with consent, and undo brings it back', async () => {
    const before = home.text();
    const { keptEdits, undo } = await merge({ mayReplace: async () => true });
    expect(keptEdits).toBeUndefined();
    expect(home.entry('cluster', 'lab').server).toBe('https://192.0.2.10:6443');
    expect(home.entry('user', 'lab')['client-key-data']).toBe(base64(accessTo('lab').clientKey));
    await undo();
    expect(home.text()).toBe(before);
  });

  test('keeps what was edited while the question was open', async () => {
    await merge({
      async mayReplace() {
        edit('cluster', { server: 'https://lab.example:6443' });
        return true;
      },
    });
    expect(home.entry('cluster', 'lab').server).toBe('https://lab.example:6443');
  });

  test('is kept by a script, with a warning, and replaced with --yes', async () => {
    const source = kubeconfigOf('lab').replace('127.0.0.1', '192.0.2.10');
    const command = ['kubeconfig', 'merge', home.write(source, 'k3s.yaml'), '--name', 'lab'];
    const env = { KUBECONFIG: home.config };
    const kept = await runCli(command, env);
    expect(kept).toMatchObject({ status: 0, stdout: expect.stringContaining('left unchanged') });
    expect(kept.stderr).toContain('keeps your own server and credentials');
    expect((await runCli([...command, '--yes'], env)).stderr).toContain(`server ${TUNNEL} becomes`);
    expect(home.entry('cluster', 'lab').server).toBe('https://192.0.2.10:6443');
  });

  test.runIf(process.platform === 'linux').each([
    ['', TUNNEL],
    ['y', 'https://192.0.2.10:6443'],
  ])('is asked about on a terminal, where "%s" leaves %s', async (answer, server) => {
    const FILE = home.write(kubeconfigOf('lab').replace('127.0.0.1', '192.0.2.10'), 'k3s.yaml');
    const command = 'exec "$NODE" dist/cli.js kubeconfig merge "$FILE" --name lab';
    const child = spawn('script', ['-qec', command, '/dev/null'], {
      env: { PATH: process.env.PATH, KUBECONFIG: home.config, NODE: process.execPath, FILE },
    });
    const closed = once(child, 'close');
    let screen = '';
    child.stdout.on('data', (chunk) => (screen += chunk));
    await expect.poll(() => screen, { timeout: 20_000 }).toContain('Replace them? [y/N]');
    expect(screen).toContain(`server ${TUNNEL} becomes`);
    child.stdin.write(`${answer}\n`);
    expect(await closed).toEqual([0, null]);
    expect(home.entry('cluster', 'lab').server).toBe(server);
  });
});

test('a value that only the cluster has changed is no edit, nor is a rewrite by kubectl', async () => {
  const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'login' };
  await merge({ access: accessTo('lab', { otherUserSettings: { exec } }) });
  const defaults = { args: null, env: null, interactiveMode: 'IfAvailable' };
  edit('user', { exec: { ...defaults, ...exec, provideClusterInfo: false } });
  const mayReplace = vi.fn();
  const access = accessTo('lab', { server: 'https://192.0.2.11:6443', clientKey: 'renewed' });
  expect(await merge({ access, mayReplace })).toMatchObject({ server: access.server });
  expect(mayReplace).not.toHaveBeenCalled();
});

test("an entry of the user's own for the same cluster keeps its server and login", async () => {
  home.write(kubeconfigOf('lab', 'lab'));
  edit('user', { ...TOKEN_LOGIN, token: undefined, exec: { command: 'oidc' } });
  await merge();
  expect(home.entry('cluster', 'lab').server).toBe('https://127.0.0.1:6443');
  expect(home.entry('user', 'lab')).toEqual({ exec: { command: 'oidc' } });
});

describe('an entry of the release', () => {
  const textOf = (name) => fixture(name).files.kubeconfig;
  async function released(name) {
    const access = await readKubeconfigFile(home.write(textOf(name)));
    const [{ name: context, cluster }] = home.read().clusters;
    return { name: context, owner: cluster.extensions[0].extension.owner, access };
  }

  test.each(CLUSTERS)('%s is up to date, and not rewritten', async (name) => {
    const result = await merge(await released(name));
    expect(result).toMatchObject({ outcome: 'unchanged', keptEdits: undefined });
    expect(home.text()).toBe(textOf(name));
  });

  test('takes a renewed certificate, and all of a rebuilt cluster', async () => {
    // Each k3s cluster has a certificate of its own for the same subject.
    const { access: other } = await released('k3s-lxc');
    const entry = await released('k3s-minimal');
    const renewed = { ...entry.access, clientCertificate: other.clientCertificate, clientKey: 'k' };
    for (const access of [renewed, accessTo('rebuilt')]) {
      home.write(textOf('k3s-minimal'));
      const result = await merge({ ...entry, access });
      expect(result).toMatchObject({ outcome: 'updated', keptEdits: undefined });
    }
  });

  test("keeps an edited server, and another subject's certificate", async () => {
    const entry = await released('k3s-minimal');
    const certificate = base64(entry.access.certificateAuthority);
    edit('cluster', { server: TUNNEL });
    edit('user', { 'client-certificate-data': certificate, 'client-key-data': base64('key') });
    const { keptEdits } = await merge(entry);
    const keys = ['server', 'client-certificate-data', 'client-key-data'];
    expect(keptEdits.map(({ key }) => key)).toEqual(keys);
  });
});

describe.each([false, true])('the name of an earlier merge (own file: %s)', (separateFile) => {
  const earlier = (access) => findEarlierName({ name: 'cp', env: home.env, separateFile, access });
  const elsewhere = accessTo('lab', { server: 'https://192.0.2.11:6443' });
  beforeEach(() => merge({ name: 'chosen', owner: undefined, separateFile }).then(() => {}));

  test('is found for the same server, and for another only if the usual name is taken', async () => {
    expect(await earlier(accessTo('lab'))).toBe('chosen');
    expect(await earlier(elsewhere)).toBeUndefined();
    await merge({ name: 'cp', owner: 'work', access: accessTo('work'), separateFile });
    expect(await earlier(elsewhere)).toBe('chosen');
  });

  test('is not that of another cluster or another login', async () => {
    expect(await earlier(accessTo('other'))).toBeUndefined();
    expect(await earlier(accessTo('lab', { clientKey: 'of a colleague' }))).toBeUndefined();
  });
});
