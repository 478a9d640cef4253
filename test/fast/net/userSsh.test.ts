import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import ssh2 from 'ssh2';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { jumpDialer } from '../../../src/net/dialer';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { resolveSshServer } from '../../../src/net/sshServer';
import { listen, serveSsh, temporaryFile } from './servers';

function userHome() {
  const home = path.dirname(temporaryFile(''));
  const sshFolder = path.join(home, '.ssh');
  function write(name, content) {
    mkdirSync(path.dirname(path.join(sshFolder, name)), { recursive: true });
    writeFileSync(path.join(sshFolder, name), content);
  }
  return { home, sshFolder, write };
}

const knownAs = ({ port, host }) => `[127.0.0.1]:${port} ${host.publicKey}\n`;

async function greetThrough(jumpHost, options) {
  const { port } = await listen(net.createServer((socket) => socket.end('hi')));
  const dialer = jumpDialer(jumpHost, options);
  onTestFinished(() => dialer.close());
  return text(await dialer.dial('guest.test', port));
}

describe('~/.ssh/config', () => {
  test('is read as OpenSSH reads it, with includes, and nothing in it is run', async () => {
    const { home, sshFolder, write } = userHome();
    const trace = path.join(home, 'ran');
    write('conf.d/a', 'Host lab\n  hostname=%h.test\n  Port 2222\nHost other\n  User wrong\n');
    const lines = [
      'Include conf.d/*',
      'IdentityFile "~/my keys/%h"',
      `Match exec "touch ${trace}"`,
      '  User matched',
      'Host * !other',
      '  User me',
      '  Port 1',
      '  IdentityAgent none',
    ];
    write('config', `\uFEFF${lines.join('\r\n')}`);
    const options = { sshFolder, agentSocket: 'unused' };
    expect(await resolveSshServer({ host: 'lab' }, options)).toMatchObject({
      host: 'lab.test',
      port: 2222,
      user: 'me',
      keyFiles: [`${home}/my keys/lab.test`],
      agentSocket: undefined,
    });
    expect(existsSync(trace)).toBe(false);
  });

  test('lends a name to a server only if it leads there', async () => {
    const { sshFolder, write } = userHome();
    write('config', 'Host pve1\n  HostName 192.0.2.1\n  Port 2222\n');
    const resolve = (host) => resolveSshServer({ host, alias: 'pve1' }, { sshFolder });
    expect(await resolve('192.0.2.1')).toMatchObject({ host: '192.0.2.1', port: 2222 });
    expect(await resolve('192.0.2.7')).toMatchObject({ host: '192.0.2.7', port: 22 });
  });

  test('that includes itself is refused', async () => {
    const { sshFolder, write } = userHome();
    write('config', 'Include config\n');
    await expect(resolveSshServer({ host: 'a' }, { sshFolder })).rejects.toThrow('includes itself');
  });

  test('leads to a jump host by way of another, which a wildcard also names for itself', async () => {
    const { sshFolder, write } = userHome();
    const servers = { outer: await serveSsh(), inner: await serveSsh() };
    const blocks = Object.entries(servers).map(([name, { port, user }]) => {
      write(name, user.privateKey);
      return `Host ${name}\n Port ${port}\n User ${name}\n IdentityFile ~/.ssh/${name}\n`;
    });
    write('config', `${blocks.join('')}Host *\n HostName 127.0.0.1\n ProxyJump outer\n`);
    write('known_hosts', Object.values(servers).map(knownAs).join(''));
    expect(await greetThrough('inner', { sshFolder })).toBe('hi');
    expect([servers.outer.logins[0], servers.inner.logins[0]]).toEqual(['outer', 'inner']);
  });
});

describe('a key with a passphrase', () => {
  async function start() {
    const { sshFolder, write } = userHome();
    const locking = { bits: 256, passphrase: 'sésame', cipher: 'aes256-ctr', rounds: 1 };
    const pair = ssh2.utils.generateKeyPairSync('ecdsa', locking);
    const server = await serveSsh(undefined, [], { publicKey: pair.public });
    write('known_hosts', knownAs(server));
    write('id_ecdsa', pair.private);
    write('id_ed25519', generateSshKeyPair('unrelated').privateKey);
    return { sshFolder, pair, jumpHost: `me@127.0.0.1:${server.port}` };
  }

  test('is asked for until it is right, and then remembered', async () => {
    const { sshFolder, jumpHost } = await start();
    const askPassphrase = vi.fn(async () => 'sésame').mockResolvedValueOnce('wrong');
    const options = { sshFolder, askPassphrase };
    expect(await greetThrough(jumpHost, options)).toBe('hi');
    expect(await greetThrough(jumpHost, options)).toBe('hi');
    const file = path.join(sshFolder, 'id_ecdsa');
    expect(askPassphrase.mock.calls).toEqual([
      [file, false],
      [file, true],
    ]);
  });

  test('that is declined ends as a refused login', async () => {
    const { sshFolder, jumpHost } = await start();
    const options = { sshFolder, askPassphrase: async () => undefined };
    await expect(greetThrough(jumpHost, options)).rejects.toThrow('accepted none of the SSH keys');
  });

  test.skipIf(process.platform === 'win32')('is not asked for when the agent has it', async () => {
    const { sshFolder, jumpHost, pair } = await start();
    const key = ssh2.utils.parseKey(pair.private, 'sésame');
    const agent = net.createServer((socket) => {
      const protocol = new ssh2.AgentProtocol(false);
      protocol.on('identities', (request) => protocol.getIdentitiesReply(request, [key]));
      protocol.on('sign', (request, _, data) => protocol.signReply(request, key.sign(data)));
      socket.pipe(protocol).pipe(socket);
    });
    const agentSocket = path.join(sshFolder, 'agent');
    await new Promise((resolve) => agent.listen(agentSocket, resolve));
    onTestFinished(() => void agent.close());
    const askPassphrase = vi.fn();
    expect(await greetThrough(jumpHost, { sshFolder, agentSocket, askPassphrase })).toBe('hi');
    expect(askPassphrase).not.toHaveBeenCalled();
  });

  test('is told from a file that holds no private key', async () => {
    const { sshFolder, jumpHost, pair } = await start();
    const options = { sshFolder, keyFile: temporaryFile(pair.public) };
    await expect(greetThrough(jumpHost, options)).rejects.toThrow('contains no private key');
  });
});
