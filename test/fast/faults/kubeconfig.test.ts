import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readKubeconfigFile } from '../../../src/kubernetes/kubeconfig/access';
import { locateEntry, mergeKubeconfig } from '../../../src/kubernetes/kubeconfig/merge';
import { mergeClusterKubeconfig } from '../../../src/operations/kubeconfig/cluster';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import { slipway } from '../../support/outside';
import { smallCluster, startWorld } from '../../support/world';
import { accessTo, kubeconfigOf, temporaryHome } from '../kubernetes/kubeconfig/fixtures';

const work = kubeconfigOf('work', 'work');
const mergeNew = (home, changes = {}) =>
  mergeKubeconfig({ name: 'new', owner: 'us', access: accessTo('new'), env: home.env, ...changes });

it("keeps a file's extensions, with their numbers, but not another owner's marker", async () => {
  const home = temporaryHome();
  const extensions = (name, fields) =>
    `    extensions:\n    - name: ${name}\n      extension: {${fields}}\n    - name: slipway\n      extension: {owner: them}\n`;
  const EXEC = 'client.authentication.k8s.io/exec';
  const source = work
    .replace('    server:', `${extensions(EXEC, 'audience: a, port: 8443, id: "7"')}    server:`)
    .replace('    user: work', `${extensions('mine', 'on-call: true')}    user: work`);
  const access = await readKubeconfigFile(home.write(source, 'source'));
  await mergeNew(home, { access });

  const marker = { name: 'slipway', extension: expect.objectContaining({ owner: 'us' }) };
  expect(home.entry('cluster', 'new').extensions).toEqual([
    { name: EXEC, extension: { audience: 'a', port: 8443, id: '7' } },
    marker,
  ]);
  expect(home.entry('context', 'new').extensions).toEqual([
    { name: 'mine', extension: { 'on-call': true } },
    marker,
  ]);
  expect((await mergeNew(home, { access })).outcome).toBe('unchanged');
});

describe('what kubectl reads without loss', () => {
  it.each([
    ['kind twice', `${work}kind: Config # again\n`],
    ['a key twice in an entry', work.replace('    user: work\n', '$&    user: work # again\n')],
    ['an empty list before the full one', `users: [] # again\n${work}`],
    ['the same file twice', `${work}# again\n${work}`],
    ['an empty second document', `${work}---\n# again\n`],
    ['an empty kind', work.replace('kind: Config', 'kind: "" # again')],
  ])('is merged into with %s', async (_, text) => {
    const home = temporaryHome();
    home.write(text);
    await mergeNew(home);
    for (const list of ['clusters', 'users', 'contexts']) {
      expect(home.names(list)).toEqual(['work', 'new']);
    }
    expect(home.text()).toContain('# again');
  });

  it('does not include two different files joined end to end', async () => {
    const home = temporaryHome();
    home.write(work + kubeconfigOf('other', 'other'));
    await expect(mergeNew(home)).rejects.toThrow('line 21 repeats a key with a different value');
  });
});

describe('bytes that are not UTF-8', () => {
  it('survive a merge and its undo in comments', async () => {
    const home = temporaryHome();
    const before = Buffer.from(`# café\n${work}# cafè\n`, 'latin1');
    home.write(before);
    const { undo } = await mergeNew(home);
    expect(home.names('users')).toEqual(['work', 'new']);
    expect(readFileSync(home.config, 'latin1').match(/# caf./g)).toEqual(['# café', '# cafè']);
    await undo();
    expect(readFileSync(home.config)).toEqual(before);
  });

  it.each([
    [
      Buffer.from(`${work}    token: café\n`, 'latin1'),
      'line 20 has a character that is not valid UTF-8',
    ],
    [Buffer.from(work, 'utf16le'), 'UTF-16 without a BOM'],
  ])('are refused elsewhere, and the file is left (%#)', async (bytes, message) => {
    const home = temporaryHome();
    home.write(bytes);
    await expect(mergeNew(home)).rejects.toThrow(message);
    expect(readFileSync(home.config)).toEqual(bytes);
  });
});

describe('with a heap of 512 MiB', () => {
  const users = (count, token) =>
    Array.from({ length: count }, (_, index) => ({ name: `u${index}`, user: { token } }));
  const asYaml = (list) =>
    `users:\n${list.map(({ name, user }) => `- name: ${name}\n  user:\n    token: ${user.token}\n`).join('')}`;
  const long = 'A'.repeat(2000);

  function mergeInto(home, texts) {
    const files = texts.map((text, index) => home.write(text, `.kube/${index}`));
    const env = { KUBECONFIG: files.join(delimiter), NODE_OPTIONS: '--max-old-space-size=512' };
    return runCli(['kubeconfig', 'merge', home.write(work, 'source'), '--name', 'new'], env);
  }

  it('13 MiB of certificates are merged', { tags: ['slow'] }, async () => {
    const home = temporaryHome();
    expect(await mergeInto(home, [asYaml(users(6700, long))])).toMatchObject({ status: 0 });
    expect(home.text(`${home.folder}/.kube/0`)).toContain('- name: new');
  });

  it.each([
    ['13 MiB of small entries', () => [asYaml(users(360_000, 'a'))]],
    ['13 MiB of JSON', () => [JSON.stringify({ users: users(6700, long) })]],
    ['3 MiB of bad escapes', () => [`a: "${'\\q'.repeat(1_500_000)}"`]],
    ['many files', () => Array(20).fill(asYaml(users(15_000, 'a')))],
  ])('%s are refused, and no lock stays', { tags: ['e2e'] }, async (_, texts) => {
    const home = temporaryHome();
    const { status, stderr } = await mergeInto(home, texts());
    expect([status, stderr]).toEqual([1, expect.stringContaining('too many entries')]);
    expect(readdirSync(dirname(home.config)).filter((name) => name.includes('.'))).toEqual([]);
  });
});

describe('an entry is found by its owner', () => {
  it('when two Proxmoxes have a cluster of one name', { tags: ['e2e'] }, async () => {
    const [first, second] = await Promise.all([startWorld(), startWorld()]);
    second.env.KUBECONFIG = first.env.KUBECONFIG;
    const spec = smallCluster({ workers: undefined });
    const merge = (world, choices = {}) =>
      world.withSession((session) =>
        mergeClusterKubeconfig(session, identityOf(spec), choices, quietActivity()),
      );
    await Promise.all([first.apply(spec), second.apply(spec)]);
    await merge(first);
    await expect(merge(second)).rejects.toThrow('belongs to another cluster');
    await merge(second, { name: 'other' });
    expect(await merge(second)).toMatchObject({ context: 'other', outcome: 'unchanged' });
    expect(await merge(first)).toMatchObject({ context: 'homelab', outcome: 'unchanged' });
  });

  it(
    'by `apply`, after `kubeconfig get --name` on the second Proxmox',
    { tags: ['slow'] },
    async () => {
      const [first, second] = await Promise.all([startWorld(), startWorld()]);
      second.env.KUBECONFIG = first.env.KUBECONFIG;
      const apply = (world) => slipway(world, { workers: undefined }, 'apply', '--yes');
      await Promise.all([apply(first), second.apply(smallCluster({ workers: undefined }))]);
      const file = join(first.folder, 'homelab.slipway.yaml');
      const got = await runCli(['kubeconfig', 'get', file, '--name', 'other'], second.env);
      expect(got).toMatchObject({ status: 0 });
      const before = readFileSync(first.env.KUBECONFIG, 'utf8');
      expect(before).toContain('name: homelab');

      expect(await apply(second)).toMatchObject({
        status: 0,
        stdout: expect.stringContaining('context other'),
      });
      expect(readFileSync(first.env.KUBECONFIG, 'utf8')).toBe(before);
    },
  );

  it("in the cluster's own file, when the name is taken in the main one", async () => {
    const home = temporaryHome();
    home.write(work);
    await mergeNew(home, { name: 'work', separateFile: true });
    const located = await locateEntry({ name: 'work', owner: 'us', env: home.env });
    expect(located).toEqual({ name: 'work', separateFile: true });
  });

  it("and not among those merged from a file, which may hold another user's login", async () => {
    const home = temporaryHome();
    await mergeNew(home, { name: 'viewer', owner: undefined });
    const claim = { name: 'new', owner: 'us', access: accessTo('new'), env: home.env };
    expect(await locateEntry(claim)).toEqual({ name: 'new' });
  });
});
