// Each file is read by Slipway and by the real `ssh -G`, which connects to nothing.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import which from 'which';
import { readSshConfig } from '../../../src/net/sshConfig';
import { resolveSshServer } from '../../../src/net/sshServer';
import { writeFiles } from '../../support/addons';
import { scratchFolder } from '../../support/world';

const env = { KEYS: '/keys', AGENT: '/run/agent' };

function sshFolderWith(config, files = {}) {
  const folder = join(scratchFolder(), '.ssh');
  // The real ssh would look for an included file in the home of whoever runs the test.
  const absolute = (text) => (typeof text === 'string' ? text.replaceAll('HERE', folder) : text);
  return writeFiles(folder, { ...files, config: absolute(config) });
}

// The real ssh prints these as they are written, and expands the same tokens in the other paths.
const USUAL = 'Host *\nUser usual\nPort 22\nIdentityFile /usual\nUserKnownHostsFile /usual\n';

function bySsh(folder, name, { user, port }) {
  const flags = [...(user ? ['-l', user] : []), ...(port ? ['-p', String(port)] : [])];
  const args = ['-G', '-F', join(folder, 'config'), ...flags, name];
  const options = { env: { ...process.env, ...env }, encoding: 'utf8', stdio: 'pipe' };
  const lines = execFileSync('ssh', args, options).split('\n');
  const all = (key) =>
    lines.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length + 1));
  return {
    host: all('hostname')[0],
    user: all('user')[0],
    port: Number(all('port')[0]),
    hostKeyAlias: all('hostkeyalias')[0],
    proxyJump: all('proxyjump')[0],
    identityAgent: all('identityagent')[0],
    identityFiles: all('identityfile'),
    knownHostsFiles: all('userknownhostsfile')[0],
  };
}

async function expectAsSsh(config, name, given = {}, files = {}) {
  const folder = sshFolderWith(`${config}\n${USUAL}`, files);
  const { hostName, ...ours } = await readSshConfig(folder, name, { ...given, env });
  expect({
    ...ours,
    ...given,
    host: hostName ?? name.toLowerCase(),
    knownHostsFiles: ours.knownHostsFiles.join(' ') || 'none',
  }).toEqual(bySsh(folder, name, given));
}

// CI requires ssh before it runs the tests.
const hasSsh = process.platform !== 'win32' && which.sync('ssh', { nothrow: true });

describe.skipIf(!hasSsh)('agrees with ssh -G', () => {
  const TOKENS = '/%r/%p/%h/%n/%k/%u/%i/%l/%L/%C/%%/${KEYS}';

  it.each([
    ['tokens', `HostName %h.Example.test\nUser me\nPort 2222\nUserKnownHostsFile ${TOKENS}`],
    ['tokens with an alias', `HostKeyAlias Other\nUserKnownHostsFile ${TOKENS}`],
    ['several known_hosts files', 'UserKnownHostsFile /a "/b c"\nUserKnownHostsFile /d'],
    ['no known_hosts file', 'UserKnownHostsFile none'],
    ['an agent in a variable', 'IdentityAgent ${AGENT}-%h'],
    ['keys that add up', 'IdentityFile /a\nHost lab\nIdentityFile /b\nIdentityFile /a'],
    ['quotes and escapes', `IdentityFile '/a b'\nIdentityFile /c\\ d\nIdentityFile "/e"f\\g#h`],
    ['comments', 'Host lab # and other\nUser me # you\n#Port 1\nPort 2 #3'],
    ['equals signs and case', 'HOST=lab\nuSeR = me\n\tport\t=7'],
    ['ProxyJump none first', 'Host lab\nProxyJump none\nHost *\nProxyJump gate'],
    ['ProxyCommand first', 'Host lab\nProxyCommand false\nHost *\nProxyJump gate'],
    ['several jump hosts', 'ProxyJump me@a:2,b'],
    ['a comma in Host', 'Host other,lab\nUser wrong'],
    ['a Host in another case', 'Host LAB\nUser wrong'],
    ['a negation alone', 'Host !other\nUser wrong'],
    ['Match on HostName', 'HostName a.test\nMatch host *.TEST originalhost lab\nPort 2'],
    ['Match on the user', 'User me\nMatch user you,me !host other\nPort 2\nMatch !all\nPort 3'],
    ['Match with equals signs', 'Match host=lab\nPort 2'],
    ['Match final', 'HostName a.test\nHost a.test\nIdentityFile /a\nMatch final\nHostKeyAlias b'],
    ['Match canonical', 'Match canonical all\nIdentityFile /wrong'],
  ])('on %s', (_, config) => expectAsSsh(config, 'lab'));

  it('on the user and the port that the caller gives', async () => {
    const config = `User me\nPort 2\nMatch user root\nUserKnownHostsFile ${TOKENS}`;
    await expectAsSsh(config, 'lab', { user: 'root', port: 2200 });
  });

  it('on includes', async () => {
    const files = {
      'a/one.conf': 'Port 2\nHost other\n',
      'a/.hidden.conf': 'HostKeyAlias wrong\n',
      'b/two.conf': 'IdentityFile /two\n',
      'c/two.conf': 'Host *\nHostName wrong\n',
    };
    const config =
      'Host other\nInclude HERE/c/*\nHost lab\nInclude HERE/[ab]/*.conf HERE/no\nUser me';
    await expectAsSsh(config, 'lab', {}, files);
  });

  it('on random files', async () => {
    const line = fc.constantFrom(
      ...['Host lab', 'Host l?b !lab', 'Host *', 'Host *.test other', 'Match all', 'Match final'],
      ...['Match host a.test', 'Match user a', 'Match !user b originalhost la*'],
      ...['HostName a.test', 'HostName %h.test', 'User a', 'User b', 'Port 2', 'Port 3'],
      ...['IdentityFile /a', 'IdentityFile /b', 'ProxyJump gate', 'HostKeyAlias c'],
      'UserKnownHostsFile /%r-%h-%p-%k',
    );
    const property = fc.asyncProperty(fc.array(line, { minLength: 4, maxLength: 12 }), (lines) =>
      expectAsSsh(lines.join('\n'), 'lab'),
    );
    await fc.assert(property, { seed: 7, numRuns: 80 });
  });
});

it("finds a key that is named after the login's user", async () => {
  const sshFolder = sshFolderWith('IdentityFile ~/.ssh/key-%r\n');
  const keysFor = async (target) =>
    (await resolveSshServer({ host: 'lab', ...target }, { sshFolder })).keyFiles.map((file) =>
      join(file),
    );
  expect(await keysFor({ user: 'root' })).toEqual([join(sshFolder, 'key-root')]);
  expect(await keysFor({ defaultUser: 'debian' })).toEqual([join(sshFolder, 'key-debian')]);
});

it('takes the agent from the variable that the file names', async () => {
  const options = { sshFolder: sshFolderWith('IdentityAgent $AGENT'), agentSocket: '/usual', env };
  expect((await resolveSshServer({ host: 'lab' }, options)).agentSocket).toBe('/run/agent');
});

it('passes over a block that depends on a program, also when that is negated', async () => {
  const folder = sshFolderWith('Match !exec "false"\nUser a\nMatch all\nUser b');
  expect((await readSshConfig(folder, 'lab')).user).toBe('b');
});

it('reads UTF-16 with a BOM, and a Windows-1252 accent in a comment', async () => {
  const utf16 = Buffer.from('\uFEFFUser me\r\n', 'utf16le');
  for (const bytes of [utf16, Buffer.from(utf16).swap16(), Buffer.from('User me # é', 'latin1')]) {
    expect((await readSshConfig(sshFolderWith(bytes), 'lab')).user).toBe('me');
  }
});

it.each([
  ['\nPort twenty', 'line 2: The port is not a number'],
  ['IdentityFile /%z', 'line 1: %z is not a valid ssh_config token'],
  ['IdentityFile ${UNSET}/key', 'line 1: ${UNSET} is not set'],
  ['User "me', 'line 1: A quote is not closed'],
  [
    Buffer.from('IdentityFile /clé', 'latin1'),
    'line 1: A value has a character that is not valid UTF-8',
  ],
  [Buffer.from('User me', 'utf16le'), 'UTF-16 without a BOM'],
])('names the fault in %j', async (config, message) => {
  await expect(readSshConfig(sshFolderWith(config), 'lab')).rejects.toThrow(message);
});
