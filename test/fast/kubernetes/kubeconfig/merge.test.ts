import * as fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  inspectKubeconfig,
  mergeKubeconfig,
  removeKubeconfig,
} from '../../../../src/kubernetes/kubeconfig/merge';
import { CancelledError, describeError } from '../../../../src/support/errors';
import { accessTo, base64, kubeconfigOf, temporaryHome } from './fixtures';

const work = kubeconfigOf('work', 'work');
const posixTest = test.skipIf(process.platform === 'win32');
let home;
beforeEach(() => {
  home = temporaryHome();
});

const lab = (overrides) => ({ name: 'lab', owner: 'lab on pve', env: home.env, ...overrides });
const merge = (overrides = {}) => mergeKubeconfig(lab({ access: accessTo('lab'), ...overrides }));
const remove = (overrides = {}) => removeKubeconfig(lab(overrides));
const edit = (from, to) => {
  expect(home.text()).toMatch(from);
  home.write(home.text().replace(from, to));
};

describe('merging', () => {
  test('names cluster, user and context alike, and fixes the address', async () => {
    expect(await merge({ server: '192.0.2.99' })).toEqual({
      file: home.config,
      context: 'lab',
      server: 'https://192.0.2.99:6443',
      undo: expect.any(Function),
      outcome: 'added',
      current: true,
    });
    expect(home.entry('context', 'lab')).toMatchObject({ cluster: 'lab', user: 'lab' });
    expect(home.entry('cluster', 'lab').server).toBe('https://192.0.2.99:6443');
    expect(home.entry('user', 'lab')['client-key-data']).toBe(base64(accessTo('lab').clientKey));
  });

  test('switches context only on request', async () => {
    home.write(work);
    expect(await merge()).toMatchObject({ current: false });
    expect(await merge({ switchContext: true })).toMatchObject({ current: true });
    expect(home.read()['current-context']).toBe('lab');
  });

  test('writes nothing the second time', async () => {
    await merge();
    expect(await merge()).toMatchObject({ outcome: 'unchanged', backup: undefined });
    expect(fs.readdirSync(path.dirname(home.config))).toEqual(['config']);
  });

  test("refreshes a rebuilt cluster, and keeps the user's settings", async () => {
    await merge({ access: accessTo('lab', { tlsServerName: 'old.example' }) });
    edit(
      /server: (.*)/,
      'server: $1 # the floating address\n    proxy-url: socks5://localhost:1080',
    );
    edit(/ {4}user: lab/, '    user: lab\n    namespace: web');
    const rebuilt = accessTo('rebuilt', {
      server: 'https://192.0.2.11:6443',
      namespace: 'default',
    });

    expect(await merge({ access: rebuilt })).toMatchObject({ outcome: 'updated' });
    expect(home.entry('cluster', 'lab')).toEqual({
      server: rebuilt.server,
      'certificate-authority-data': base64(rebuilt.certificateAuthority),
      'proxy-url': 'socks5://localhost:1080',
      extensions: expect.anything(),
    });
    expect(home.entry('context', 'lab').namespace).toBe('web');
    expect(home.text()).toContain('# the floating address');
  });

  test('takes over an entry with the same authority, also one in a file', async () => {
    home.write(accessTo('lab').certificateAuthority.replaceAll('\n', '\r\n'), '.kube/ca.crt');
    home.write(kubeconfigOf('lab', 'lab').replace(/authority-data: .*/, 'authority: ca.crt'));
    expect(await merge()).toMatchObject({ outcome: 'updated' });
    expect(home.entry('cluster', 'lab')).not.toHaveProperty('certificate-authority');
  });

  test('follows a renamed context', async () => {
    await merge();
    edit(/name: lab\n {2}context/, 'name: prod\n  context');
    expect(await merge()).toMatchObject({ context: 'prod', outcome: 'unchanged' });
  });

  test.each([
    ['cluster', kubeconfigOf('work', 'lab')],
    ['context', work.replace('name: work\ncurrent', 'name: lab\ncurrent')],
    ['user', work.replace('user: work', 'user: lab').replace('- name: work', '- name: lab')],
  ])("never overwrites another cluster's %s", async (kind, text) => {
    home.write(text);
    expect(await inspectKubeconfig(lab())).toBe('foreign');
    const error = await merge().catch(describeError);
    expect(error).toContain(`The ${kind} "lab" in ${home.config} belongs to another cluster.`);
    expect(error).toContain('another name');
    expect(home.text()).toBe(text);
  });

  test('tells owners apart, and no owner is not an owner', async () => {
    expect(await inspectKubeconfig(lab())).toBe('absent');
    await merge();
    await merge({ name: 'file', owner: undefined, access: accessTo('file') });
    expect(await inspectKubeconfig(lab())).toBe('ours');
    const access = accessTo('other');
    await expect(merge({ owner: 'lab elsewhere', access })).rejects.toThrow('another cluster');
    await expect(merge({ name: 'file', owner: undefined, access })).rejects.toThrow('another');
  });

  test('refreshes an entry in the file of KUBECONFIG that holds it', async () => {
    await merge();
    const first = home.write(work, 'first.yaml');
    const env = { KUBECONFIG: [first, '', 'gone/config', home.config].join(path.delimiter) };
    expect(await merge({ env, access: accessTo('rebuilt') })).toMatchObject({
      file: home.config,
      outcome: 'updated',
      current: false,
    });
    expect(home.text(first)).toBe(work);
  });
});

describe('the file', () => {
  test('is backed up, five versions deep', async () => {
    home.write(work);
    expect(home.text((await merge()).backup)).toBe(work);
    for (let build = 0; build < 11; build++) await merge({ access: accessTo(`build ${build}`) });
    const backups = fs.readdirSync(path.dirname(home.config)).filter((name) => name !== 'config');
    expect(backups.sort()).toEqual([10, 11, 12, 8, 9].map((n) => `config.slipway-${n}.bak`));
  });

  posixTest('and its backup are private', async () => {
    fs.chmodSync(home.write(work), 0o644);
    const { file, backup } = await merge();
    expect([file, backup].map((name) => fs.statSync(name).mode & 0o777)).toEqual([0o600, 0o600]);
  });

  posixTest.each([
    ['a symbolic link', fs.symlinkSync, true],
    ['a dangling link', fs.symlinkSync, false],
    ['a hard link', fs.linkSync, true],
  ])('may be %s', async (_kind, link, exists) => {
    const real = home.write(work, 'dotfiles/config');
    if (!exists) fs.rmSync(real);
    fs.mkdirSync(path.dirname(home.config));
    link(real, home.config);
    await merge();
    expect(home.names('contexts', real)).toContain('lab');
    expect(fs.statSync(home.config).ino).toBe(fs.statSync(real).ino);
  });

  test.each([
    ['as kubectl writes it', work],
    ['with CRLF', work.replaceAll('\n', '\r\n')],
    [
      'with odd scalars',
      `${work}extensions:\n- name: x\n  extension: [0755, 1.30, yes, 2026-1-2]\n`,
    ],
    ['in JSON', `${JSON.stringify({ ...parse(work), port: 1 }, undefined, 2)}\n`],
  ])('%s is as it was after a merge and a removal', async (_how, text) => {
    home.write(text);
    await merge();
    expect(home.names('users')).toEqual(['work', 'lab']);
    await remove();
    expect(home.text()).toBe(text);
  });

  test.each(['', '# mine\n', '---\n', 'clusters: null\nusers: []\ncontexts:\n'])(
    'may start as %j',
    async (text) => {
      home.write(text);
      await merge();
      expect(home.entry('context', 'lab').user).toBe('lab');
      expect(home.text().includes('# mine')).toBe(text.includes('# mine'));
    },
  );

  test.each(['clusters: [', 'kind: Pod', 'clusters: 3', 'apiVersion: slipway/v1'])(
    'is left alone when it holds %j',
    async (text) => {
      home.write(text);
      await expect(merge()).rejects.toThrow(`Cannot use ${home.config} as a kubeconfig`);
      expect(home.text()).toBe(text);
      expect(fs.existsSync(`${home.config}.lock`)).toBe(false);
    },
  );
});

describe("kubectl's lock", () => {
  test('is waited for', async () => {
    const lock = home.write('', '.kube/config.lock');
    await merge({
      onWait() {
        home.write(work);
        fs.rmSync(lock);
      },
    });
    expect(home.names('contexts')).toEqual(['work', 'lab']);
  });

  test('is named, and left, when it is never released', async () => {
    const lock = home.write('', '.kube/config.lock');
    const cancel = new AbortController();
    const cancelled = merge({ signal: cancel.signal, onWait: () => cancel.abort() });
    await expect(cancelled).rejects.toThrow(CancelledError);
    expect(await merge().catch(describeError)).toContain(`delete ${lock}`);
    expect(fs.readdirSync(path.dirname(lock))).toEqual(['config.lock']);
  });

  test('keeps merges at the same time from losing each other', async () => {
    const names = ['a', 'b', 'c', 'd'];
    await Promise.all(names.map((name) => merge({ name, owner: name, access: accessTo(name) })));
    expect(home.names('contexts').sort()).toEqual(names);
  });
});

describe('removing', () => {
  test("takes the owner's entries under any name, and clears the current context", async () => {
    await merge();
    await merge({ name: 'alias' });
    expect(await remove()).toEqual({ file: home.config });
    expect(home.read()).toMatchObject({ clusters: [], users: [], contexts: [] });
    expect(home.read()['current-context']).toBe('');
  });

  test('leaves a namesake, and creates nothing', async () => {
    expect(await remove()).toBeUndefined();
    expect(fs.readdirSync(home.folder)).toEqual([]);
    await merge({ owner: 'lab elsewhere' });
    expect(await remove()).toBeUndefined();
    expect(await remove({ owner: undefined })).toBeUndefined();
  });

  test('leaves what another context still uses', async () => {
    await merge();
    edit(/^contexts:/m, 'contexts:\n- {name: mine, context: {cluster: lab, user: me}}');
    await remove();
    expect(['clusters', 'users', 'contexts'].map((list) => home.names(list))).toEqual([
      ['lab'],
      [],
      ['mine'],
    ]);
  });

  test('keeps the comments around our entry', async () => {
    home.write(work);
    await merge();
    edit(/^- name: lab/m, '# before\n- name: lab');
    edit(/^contexts:/m, '  # after\ncontexts:');
    await remove();
    expect(home.text()).toMatch(/# before\s+# after/);
  });

  test("deletes a cluster's own file, whatever else is in that folder", async () => {
    home.write(work);
    home.write('[', '.kube/slipway.d/damaged.yaml');
    const { file, current } = await merge({ name: '../a/b', separateFile: true });
    expect(file).toBe(path.join(home.folder, '.kube', 'slipway.d', '..%2Fa%2Fb.yaml'));
    expect(current).toBe(true);
    expect(await remove()).toEqual({ file });
    expect(fs.readdirSync(path.dirname(file))).toEqual(['damaged.yaml']);
    expect(home.text()).toBe(work);
  });
});
