import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { readSpecAddons } from '../../../src/addons/specAddons';
import { removeTalosconfig } from '../../../src/distributions/talos/talosconfig';
import { checkOffline } from '../../../src/engine/checks/offline';
import { quietActivity } from '../../../src/support/activity';
import { SecretReader } from '../../../src/tools/secretReader';
import { knownHostKeys } from '../../../src/net/knownHosts';
import { noCloudMedia, previewNoCloud } from '../../../src/machines/noCloud';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { digestOf } from '../../../src/support/config';
import { writeFiles } from '../../support/addons';
import { applyKeepingDrives, ignitionOn, smallOkd } from '../../support/okd';
import {
  exampleText,
  messagesOf,
  scratchFolder,
  smallCluster,
  startWorld,
} from '../../support/world';
import { encrypt, verify } from 'unixcrypt';
import { temporaryFile } from '../net/servers';

const NOT_UTF8 = 'has a character that is not valid UTF-8';
const NO_BOM = 'UTF-16 without a BOM';
const CIPHERTEXT = 'ENC[AES256_GCM,data:Zm9v,iv:YmFy,tag:YmF6,type:str]';
const latin1 = (text) => Buffer.from(text, 'latin1');
const utf16 = (text) => Buffer.from(text, 'utf16le');

const specWith = (cloudInit, more = {}) =>
  exampleText('k3s-minimal', { defaults: { cloudInit }, ...more });
const object = (kind, value) =>
  `apiVersion: v1\nkind: ${kind}\nmetadata: { name: a }\ndata:\n  a: ${value}\n`;

async function addonProblems(addons, files) {
  const specFolder = writeFiles(scratchFolder(), files);
  return messagesOf(await readSpecAddons(smallCluster({ addons }), { specFolder }));
}
const manifestProblems = (content) =>
  addonProblems({ manifests: ['a.yaml'] }, { 'a.yaml': content });
const readSecret = (key, reference, where) =>
  new SecretReader(where).read({ path: key.split('.'), reference }, quietActivity());
const secretFrom = (content) =>
  readSecret('ssh.password', { file: temporaryFile(content) }, { env: {}, specFolder: '.' });

describe('text that does not decode', () => {
  it("is an error on its line in a spec's value", () => {
    const text = specWith({ timezone: 'Zürich' });
    const line = text.split('\n').findIndex((one) => one.includes('Zürich')) + 1;
    expect(parseSpec(latin1(text))).toMatchObject({
      spec: undefined,
      problems: [{ line, message: expect.stringContaining(NOT_UTF8) }],
    });
    expect(parseSpec(utf16(text)).problems[0].message).toContain(NO_BOM);
  });

  it("is an error in a manifest's value, and not in its comment or as an escape", async () => {
    expect(await manifestProblems(latin1(object('ConfigMap', 'café')))).toEqual([
      expect.stringContaining(`a.yaml, line 5: A value ${NOT_UTF8}`),
    ]);
    expect(await manifestProblems(utf16(object('ConfigMap', 'a')))).toEqual([
      expect.stringContaining(NO_BOM),
    ]);
    expect(await manifestProblems(latin1(object('ConfigMap', '"\\uFFFD" # café')))).toEqual([]);
  });

  it("is kept in a talosconfig's comment, and is an error in its value", async () => {
    const record = { cluster: { name: 'ours' }, secretsId: digestOf('CA') };
    const withoutOurs = async (start) => {
      const TALOSCONFIG = temporaryFile(latin1(`${start}\ncontexts:\n  ours: { ca: CA }\n`));
      await removeTalosconfig({ env: { TALOSCONFIG } }, record);
      return readFileSync(TALOSCONFIG, 'latin1');
    };
    const text = await withoutOurs('context: work # café');
    expect(text).toContain('# café');
    expect(text).not.toContain('ours');
    await expect(withoutOurs('context: café')).rejects.toThrow(NOT_UTF8);
  });

  it('is an error in a secret', async () => {
    await expect(secretFrom(latin1('sésame'))).rejects.toThrow(NOT_UTF8);
    await expect(secretFrom(utf16('sesame'))).rejects.toThrow(NO_BOM);
    const where = { env: { A: 's\uFFFDsame' }, specFolder: '.' };
    await expect(readSecret('join.token', { env: 'A' }, where)).rejects.toThrow(NOT_UTF8);
    expect(await secretFrom(utf16('\uFEFFsésame\r\n').swap16())).toBe('sésame');
  });

  it('is an error in known_hosts, which may be UTF-16 with either BOM', async () => {
    const keysIn = (bytes) => knownHostKeys([temporaryFile(bytes)], 'lab', 22);
    const line = 'lab ssh-ed25519 AAAA\n';
    expect(await keysIn(utf16(`\uFEFF${line}`).swap16())).toEqual(['ssh-ed25519 AAAA']);
    await expect(keysIn(utf16(line))).rejects.toThrow(NO_BOM);
  });
});

describe('what SOPS encrypted', () => {
  const refusal = [expect.stringContaining('is encrypted with SOPS')];
  const metadata = `sops:\n  mac: ${CIPHERTEXT}\n`;

  it('is refused in a manifest, unless an operator in the cluster decrypts it', async () => {
    expect(await manifestProblems(object('Secret', CIPHERTEXT) + metadata)).toEqual(refusal);
    expect(await manifestProblems(object(CIPHERTEXT, CIPHERTEXT) + metadata)).toEqual(refusal);
    expect(await manifestProblems(object('SopsSecret', CIPHERTEXT) + metadata)).toEqual([]);
  });

  it("is refused in a chart's values", async () => {
    const charts = { shop: { chart: 'shop', values: { password: CIPHERTEXT } } };
    expect(messagesOf(parseSpec(exampleText('k3s-minimal', { addons: { charts } })))).toEqual(
      refusal,
    );
    const files = { 'shop/Chart.yaml': 'name: shop', 'shop/values.yaml': metadata };
    expect(await addonProblems({ charts: { shop: { chart: 'shop' } } }, files)).toEqual(refusal);
  });

  it("is refused in a secret's file offline, where a secret may be absent", async () => {
    const folder = writeFiles(scratchFolder(), { encrypted: CIPHERTEXT, garbled: latin1('é') });
    const check = async (password) =>
      messagesOf({ problems: await checkOffline(smallCluster({ ssh: { password } }), folder) });
    expect(await check({ file: 'encrypted' })).toEqual(refusal);
    expect(await check({ file: 'garbled' })).toEqual([expect.stringContaining(NOT_UTF8)]);
    expect(await check({ file: 'absent' })).toEqual([]);
    expect(await check({ env: 'ABSENT' })).toEqual([]);
  });

  it("is refused in a secret's file, by the plan", async () => {
    const world = await startWorld();
    writeFiles(world.folder, { password: JSON.stringify({ data: CIPHERTEXT }) });
    const plan = await world.plan(smallCluster({ ssh: { password: { file: 'password' } } }));
    expect(messagesOf(plan)).toEqual(refusal);
    expect(plan.steps).toEqual([]);
  });
});

describe("cloud-init's keys for the default user", () => {
  const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA me';

  function userDataFor(cloudInit) {
    const { spec, machines } = parseSpec(specWith(cloudInit));
    const text = noCloudMedia(spec, machines[0], [], { publicKey: 'ours' }).files['user-data'];
    return { text, preview: previewNoCloud(spec, machines[0], [])[0].content, ...parse(text) };
  }

  it('reach the login user', () => {
    const cloudInit = { ssh_authorized_keys: [KEY], password: 'sesame', ssh_import_id: ['gh:me'] };
    const { users, text, preview } = userDataFor(cloudInit);
    expect(users).toMatchObject([
      { ssh_authorized_keys: ['ours', KEY], lock_passwd: false, ssh_import_id: ['gh:me'] },
    ]);
    expect(verify('sesame', users[0].hashed_passwd)).toBe(true);
    expect(text + preview).not.toContain('sesame');
  });

  it("stay with the image's user when the spec asks for that one", () => {
    const data = userDataFor({ users: ['default'], ssh_authorized_keys: [KEY], password: 'a' });
    expect(data).toMatchObject({
      users: [{ ssh_authorized_keys: ['ours'], lock_passwd: true }, 'default'],
      ssh_authorized_keys: [KEY],
      password: 'a',
    });
  });

  it.each([
    [{ hashed_passwd: 'a' }, {}],
    [{ password: 'RANDOM' }, {}],
    [{ password: 'a' }, { ssh: { password: { env: 'A' } } }],
  ])('are refused with the key to use where they cannot work: %j', (cloudInit, more) => {
    expect(messagesOf(parseSpec(specWith(cloudInit, more)))).toEqual([
      expect.stringContaining('ssh.password'),
    ]);
  });
});

describe('a crypt hash in ssh.password', () => {
  const HASH = encrypt('sesame');
  const ssh = { password: { env: 'PASSWORD' } };

  it('is the hash on VMs and in containers', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    world.env.PASSWORD = HASH;
    await world.apply(smallCluster({ ssh, workers: { light: { count: 1, type: 'lxc' } } }));
    for (const machine of ['homelab-cp-1', 'homelab-light-1']) {
      expect(await world.read(machine, '/etc/shadow')).toContain(`:${HASH}`);
    }
  });

  it('is the hash on OKD', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    world.env.PASSWORD = HASH;
    const drives = await applyKeepingDrives(world, smallOkd({ ssh }));
    expect(ignitionOn(drives.get('okd-cp-1'))).toContain(HASH);
  });

  it('is told from a password that only starts like one', () => {
    const { spec, machines } = parseSpec(specWith({}));
    const hashFor = (password) =>
      parse(noCloudMedia(spec, machines[0], [], { publicKey: 'ours', password }).files['user-data'])
        .users[0].hashed_passwd;
    const yescrypt = `$y$j9T$${'s'.repeat(22)}$${'h'.repeat(43)}`;
    expect(hashFor(yescrypt)).toBe(yescrypt);
    expect(verify('$6$million$man', hashFor('$6$million$man'))).toBe(true);
  });
});
