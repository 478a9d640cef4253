// Secrets that the real sops encrypted. The cluster that gets them is the simulator's.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { quietActivity } from '../../src/support/activity';
import { describeError } from '../../src/support/errors';
import { SecretReader, UnusableSecretError } from '../../src/tools/secretReader';
import { messagesOf, scratchFolder, smallCluster, startWorld } from '../support/world';
import { sopsIn } from './lab/sops';

const KEY = '-----BEGIN KEY-----\nabcdefghijklmnopqrstuvwxyz\n-----END KEY-----\n';

async function vaultIn() {
  const folder = scratchFolder();
  const { env, encrypt } = await sopsIn(folder);
  const peek = (reference, changes = {}) =>
    new SecretReader({ env: { ...env, ...changes }, specFolder: folder }).peek(
      { path: ['ssh', 'password'], reference },
      quietActivity(),
    );
  return { folder, encrypt, peek };
}

it('reads a whole file, or one key of YAML, JSON or dotenv', async () => {
  const { encrypt, peek } = await vaultIn();
  const data = { 'age.agekey': 'dotted', identity: KEY, pin: 1234 };
  await encrypt('a.yaml', JSON.stringify({ stringData: data }));
  await encrypt('a.json', '{"token": "from json"}');
  await encrypt('a.env', 'TOKEN=from dotenv\n');
  await encrypt('-the password.txt', 'sésame\r\n');
  await encrypt('key.pem', KEY);

  expect(await peek({ sops: 'a.yaml', key: 'stringData.age.agekey' })).toBe('dotted');
  expect(await peek({ sops: 'a.yaml', key: 'stringData.identity' })).toBe(KEY);
  expect(await peek({ sops: 'a.yaml', key: 'stringData.pin' })).toBe('1234');
  expect(parse(await peek({ sops: 'a.yaml' }))).toEqual({ stringData: data });
  expect(await peek({ sops: 'a.json', key: 'token' })).toBe('from json');
  expect(await peek({ sops: 'a.env', key: 'TOKEN' })).toBe('from dotenv');
  expect(await peek({ sops: '-the password.txt' })).toBe('sésame');
  expect(await peek({ sops: 'key.pem' })).toBe(KEY);
});

it('reads a file to which Git or an editor gave other line ends or a BOM', async () => {
  const { folder, encrypt, peek } = await vaultIn();
  await encrypt('a.yaml', 'token: hunter2\n');
  const text = readFileSync(join(folder, 'a.yaml'), 'utf8');
  const forms = [text.replaceAll('\n', '\r\n'), `\uFEFF${text}`];
  for (const form of [...forms, Buffer.from(forms[1], 'utf16le')]) {
    writeFileSync(join(folder, 'a.yaml'), form);
    expect(await peek({ sops: 'a.yaml', key: 'token' })).toBe('hunter2');
  }
});

it('tells a fault of the file from a computer that lacks sops or its key', async () => {
  const { folder, encrypt, peek } = await vaultIn();
  await encrypt('a.yaml', 'stringData: { token: hunter2 }\n');
  writeFileSync(join(folder, 'plain.yaml'), 'token: hunter2\n');
  const token = { sops: 'a.yaml', key: 'stringData.token' };
  const cases = [
    [{ sops: 'a.yaml', key: 'token' }, {}, 'has no key token', true],
    [{ sops: 'a.yaml', key: 'stringData' }, {}, 'has no string at the key', true],
    [{ sops: 'plain.yaml' }, {}, 'is not encrypted with SOPS', true],
    [{ file: 'a.yaml' }, {}, '{ sops: PATH }', true],
    [token, { SOPS_AGE_KEY_FILE: undefined }, 'sops could not decrypt', false],
    [token, { PATH: '' }, 'needs sops 3.8 or later, which was not found', false],
  ];
  for (const [reference, env, words, isUnusable] of cases) {
    const fault = await peek(reference, env);
    expect(describeError(fault)).toContain(words);
    expect(describeError(fault)).not.toContain('hunter2');
    expect(fault instanceof UnusableSecretError, words).toBe(isUnusable);
  }
});

it('plans a change when the secret changes, and none when it is only encrypted again', async () => {
  const world = await startWorld();
  const { env, encrypt } = await sopsIn(world.folder);
  Object.assign(world.env, env);
  const config = { 'etcd-s3-secret-key': { $secret: { sops: 'a.yaml', key: 'key' } } };
  const spec = smallCluster({ workers: undefined, k3s: { config } });
  const onNode = () => world.read('homelab-cp-1', '/etc/rancher/k3s/config.yaml');
  await encrypt('a.yaml', 'key: first\n');
  await world.apply(spec);
  expect(await onNode()).toContain('etcd-s3-secret-key: first');

  await encrypt('a.yaml', 'key: first\nother: value\n');
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
  await encrypt('a.yaml', 'key: second\n');
  await world.apply(spec);
  expect(await onNode()).toContain('etcd-s3-secret-key: second');

  await encrypt('a.yaml', 'renamed: third\n');
  expect(messagesOf(await world.plan(spec))).toEqual([expect.stringContaining('has no key key')]);
});
