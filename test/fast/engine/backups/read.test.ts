import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { armor, Encrypter } from 'age-encryption';
import { create } from 'tar';
import { describe, expect, it } from 'vitest';
import { backupMethodOf } from '../../../../src/distributions/backups';
import { filesInKeys } from '../../../../src/distributions/keysTar';
import { quietActivity } from '../../../../src/support/activity';
import { describeError } from '../../../../src/support/errors';
import {
  ageKey,
  archiveWith,
  checkWith,
  dataOf,
  entriesWith,
  FACTS,
  fileWith,
  SNAPSHOT,
} from '../../../support/archives';
import { scratchFolder, smallCluster } from '../../../support/world';

const RELEASE = 'test/fixtures/release/0.1.0';
const spec = smallCluster();

function check(source, identityFile?, { home = scratchFolder(), signal = undefined } = {}) {
  const request = {
    spec,
    source: Buffer.isBuffer(source) ? fileWith(source) : source,
    identityFile,
  };
  return checkWith({ SLIPWAY_HOME: home }, request, quietActivity(signal));
}

function fault(code, message) {
  return { code, message: expect.stringMatching(message), hint: expect.any(String) };
}

function flipped(bytes, index) {
  const copy = Buffer.from(bytes);
  copy[index < 0 ? copy.length + index : index] ^= 1;
  return copy;
}

function inPieces(bytes, size) {
  const count = Math.ceil(bytes.length / size);
  return Readable.from(
    Array.from({ length: count }, (_, index) => bytes.subarray(index * size, (index + 1) * size)),
  );
}

const asUtf16 = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');

it.each(readdirSync(RELEASE).filter((name) => name.endsWith('.tar.gz')))(
  'reads %s of the first release',
  async (name) => {
    const bytes = readFileSync(join(RELEASE, name));
    const checked = await check(join(RELEASE, name));
    expect(checked.digest).toBe(createHash('sha256').update(bytes).digest('hex'));
    expect(name).toContain(checked.facts.distribution);
    const data = await dataOf(checked);
    expect(data.length).toBe(checked.facts.holds === 'etcd' ? 69664 : 687);
    expect(gunzipSync(bytes).includes(data)).toBe(true);
    const identity = await backupMethodOf(checked.facts.distribution).identityOf(checked.keys);
    expect(identity).toMatch(/^[\da-f]{16,64}$/);
  },
);

describe('a whole archive', () => {
  it.each([
    ['plain', (plain) => plain],
    ['padded with zeros', (plain) => Buffer.concat([plain, Buffer.alloc(200_000)])],
    ['encrypted', (plain, key) => key.encrypt(plain)],
    ['armored', async (plain, key) => Buffer.from(armor.encode(await key.encrypt(plain)))],
    ['armored in UTF-16', async (plain, key) => asUtf16(armor.encode(await key.encrypt(plain)))],
  ])('is read from a file and from a pipe when it is %s', async (_, wrap) => {
    const key = await ageKey();
    const bytes = await wrap(archiveWith(), key);
    for (const source of [bytes, inPieces(bytes, 1001)]) {
      const checked = await check(source, key.file);
      expect(checked).toMatchObject({ facts: FACTS, keys: Buffer.from('the keys') });
      expect(checked.digest).toBe(createHash('sha256').update(bytes).digest('hex'));
      expect((await dataOf(checked)).equals(SNAPSHOT)).toBe(true);
    }
  });

  it('may name its entries ./x, and have others', async () => {
    const { cwd } = entriesWith({ '._etcd.db': 'attributes' });
    const checked = await check(create({ cwd, gzip: true, sync: true }, ['.']).read());
    expect((await dataOf(checked)).equals(SNAPSHOT)).toBe(true);
  });

  it('stages nothing when it holds only keys', async () => {
    const checked = await check(archiveWith({ 'etcd.db': undefined }, { holds: 'keys' }));
    expect(await checked.stage(undefined)).toBeUndefined();
  });

  it('is staged in a file without a name, which several readers can share', async () => {
    const home = scratchFolder();
    const staged = await (await check(archiveWith(), undefined, { home })).stage(undefined);
    expect(readdirSync(home)).toEqual([]);
    expect(staged.sizeBytes).toBe(SNAPSHOT.length);
    staged.open().destroy();
    const copies = await Promise.all([buffer(staged.open()), buffer(staged.open())]);
    expect(copies.map((copy) => copy.equals(SNAPSHOT))).toEqual([true, true]);
    await staged.close();
  });

  it.runIf(process.platform === 'linux')('is staged as cipher text', async () => {
    const home = scratchFolder();
    const staged = await (await check(archiveWith(), undefined, { home })).stage(undefined);
    const isInHome = (link) => {
      try {
        return readlinkSync(link).startsWith(home);
      } catch {
        return false;
      }
    };
    const links = () => readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
    const onDisk = readFileSync(links().find(isInHome));
    expect(onDisk.length).toBe(SNAPSHOT.length);
    expect(onDisk.includes(SNAPSHOT.subarray(1000, 1016))).toBe(false);
    await staged.close();
    expect(links().filter(isInHome)).toEqual([]);
  });

  it('is not staged once it has changed', async () => {
    const file = fileWith(archiveWith());
    const checked = await check(file);
    writeFileSync(file, archiveWith({}, { cluster: 'other' }));
    await expect(checked.stage(undefined)).rejects.toThrow('has changed since it was checked');
  });
});

describe('keys over 32 MiB', () => {
  const CA = '/etc/kubernetes/pki/ca.crt';
  const LONG = `/etc/kubernetes/${'own'.repeat(40)}.yaml`;

  function keysWith(large) {
    const cwd = scratchFolder();
    const files = { [LONG]: 'own', [large]: Buffer.alloc(33 * 2 ** 20), [CA]: 'authority' };
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), content);
    }
    const paths = Object.keys(files).map((path) => path.slice(1));
    return archiveWith({ 'keys.tar': create({ cwd, sync: true }, paths).read() });
  }

  it(
    "open without the copies of etcd that 0.1.0 saved after kubeadm's upgrades",
    { tags: ['e2e'] },
    async () => {
      const copy = `/etc/kubernetes/tmp/kubeadm-backup-etcd/${'0'.repeat(110)}.wal`;
      const { keys } = await check(keysWith(copy));
      const files = [...filesInKeys(keys)].map(([path, content]) => [path, String(content)]);
      expect(Object.fromEntries(files)).toEqual({ [LONG]: 'own', [CA]: 'authority' });
    },
  );

  it('are refused otherwise', async () => {
    const refusal = fault('backup-damaged', 'keys.tar is larger than 32 MiB');
    await expect(check(keysWith('/etc/kubernetes/audit.log'))).rejects.toMatchObject(refusal);
  });
});

const retarred = (change) => gzipSync(change(gunzipSync(archiveWith())));

function withTwoSnapshots() {
  const { cwd, names } = entriesWith();
  return create({ cwd, gzip: true, sync: true }, [...names, 'etcd.db']).read();
}

it.each([
  ['is empty', () => Buffer.alloc(0), 'not-a-backup'],
  [
    'is neither a plain nor an encrypted .tar.gz',
    () => Buffer.from('<html>Not Found</html>'),
    'not-a-backup',
  ],
  ['is not a tar archive', () => gzipSync('text\n'.repeat(1000)), 'not-a-backup'],
  ['has no backup.json', () => archiveWith({ 'backup.json': undefined }), 'not-a-backup'],
  ['written by another program', () => archiveWith({ 'backup.json': '{"a":1}' }), 'not-a-backup'],
  ['newer Slipway', () => archiveWith({}, { format: 2, holds: 'more' }), 'backup-too-new'],
  ['is truncated', () => archiveWith().subarray(0, 100_000)],
  ['is truncated', () => archiveWith().subarray(0, -1)],
  ['is truncated', () => retarred((tar) => tar.subarray(0, 100_000))],
  ['gzip integrity check', () => flipped(archiveWith(), 100_000)],
  ['gzip integrity check', () => flipped(archiveWith(), -6)],
  ['header in its tar', () => retarred((tar) => flipped(tar, tar.indexOf('keys.tar')))],
  ["etcd's own checksum", () => archiveWith({ 'etcd.db': flipped(SNAPSHOT, 5) })],
  ["etcd's own checksum", () => archiveWith({ 'etcd.db': '' })],
  ['etcd.db twice', withTwoSnapshots],
  ['is not JSON', () => archiveWith({ 'backup.json': '{"format":' })],
  ['no valid `takenAt`', () => archiveWith({}, { takenAt: 'yesterday' })],
  ['no valid `cluster`', () => archiveWith({}, { cluster: '\u001b[2Jhomelab' })],
  ['is larger than 1 MiB', () => archiveWith({ 'backup.json': ' '.repeat(2 ** 20 + 1) })],
  ["lacks the cluster's keys", () => archiveWith({ 'keys.tar': undefined })],
  ['but the archive contains no data', () => archiveWith({ 'etcd.db': undefined })],
  [
    'says "postgres", but the archive contains etcd.db',
    () => archiveWith({}, { holds: 'postgres' }),
  ],
  [
    'not in pg_dump format',
    () => archiveWith({ 'etcd.db': undefined, 'postgres.dump': 'SQL' }, { holds: 'postgres' }),
  ],
])('refuses an archive with "%s" (%#)', async (message, make, code = 'backup-damaged') => {
  await expect(check(make())).rejects.toMatchObject(fault(code, message));
});

it('says so when there is no such file, or it is a folder', async () => {
  await expect(check('missing.tar.gz')).rejects.toMatchObject(fault('no-such-backup', 'missing'));
  await expect(check('latest')).rejects.toMatchObject(fault('no-such-backup', 'has no backup'));
  await expect(check(scratchFolder())).rejects.toThrow('it is a folder');
});

it('can be cancelled while a pipe is silent', async () => {
  const stop = new AbortController();
  const pipe = new PassThrough();
  pipe.write(archiveWith().subarray(0, 1000));
  pipe.once('readable', () => stop.abort());
  await expect(check(pipe, undefined, { signal: stop.signal })).rejects.toMatchObject({
    code: 'cancelled',
  });
});

describe('an encrypted archive', () => {
  it('needs its own key', async () => {
    const [key, other] = [await ageKey(), await ageKey()];
    const bytes = await key.encrypt(archiveWith());
    await expect(check(bytes)).rejects.toMatchObject(fault('identity-needed', 'is encrypted'));
    await expect(check(bytes, other.file)).rejects.toMatchObject(fault('wrong-identity', 'No key'));
    expect((await check(bytes, fileWith(other.text + key.text))).facts).toEqual(FACTS);
  });

  it('is left to age when it has a passphrase', async () => {
    const encrypter = new Encrypter();
    encrypter.setPassphrase('open sesame');
    encrypter.setScryptWorkFactor(2);
    const bytes = Buffer.from(await encrypter.encrypt(archiveWith()));
    await expect(check(bytes)).rejects.toMatchObject(fault('wrong-identity', 'passphrase'));
  });

  it.each([
    ['data was modified or truncated', (bytes) => flipped(bytes, 100_000)],
    ['data was modified or truncated', (bytes) => bytes.subarray(0, -1)],
    ['header was modified or truncated', (bytes) => bytes.subarray(0, 60)],
    [
      'header is too long',
      (bytes) => Buffer.concat([bytes.subarray(0, 25), Buffer.alloc(9e6, 65)]),
    ],
    ['is truncated', (bytes) => Buffer.from(armor.encode(bytes).slice(0, -10))],
    ['armor is invalid', (bytes) => Buffer.from(`${armor.encode(bytes)}more`)],
  ])('is refused with "%s" (%#)', async (message, change) => {
    const key = await ageKey();
    const bytes = change(await key.encrypt(archiveWith()));
    await expect(check(bytes, key.file)).rejects.toMatchObject(fault('backup-damaged', message));
  });

  it.each([
    ['a BOM and CRLF', ({ identity }) => `\uFEFF${identity}\r\n`],
    ['UTF-16', ({ text }) => asUtf16(text)],
  ])('opens with an identity file that has %s', async (_, save) => {
    const key = await ageKey();
    const checked = await check(await key.encrypt(archiveWith()), fileWith(save(key)));
    expect(checked.facts).toEqual(FACTS);
  });

  it.each([
    ['no such file', () => 'missing.txt'],
    ['contains no age private key', ({ recipient }) => fileWith(recipient)],
    ['damaged key on line 2', ({ text }) => fileWith(text.slice(0, -3))],
    ['UTF-16 without a BOM', ({ text }) => fileWith(Buffer.from(text, 'utf16le'))],
    ['itself encrypted', async ({ text, encrypt }) => fileWith(await encrypt(text))],
    ['not the key itself', ({ identity }) => identity],
  ])('refuses an identity with "%s", and does not show it', async (message, save) => {
    const key = await ageKey();
    const error = await check(await key.encrypt(archiveWith()), await save(key)).catch((e) => e);
    expect(error).toMatchObject(fault('identity-unusable', message));
    expect(describeError(error)).not.toContain(key.identity.slice(16, 40));
  });
});
