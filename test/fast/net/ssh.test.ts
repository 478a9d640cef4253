import net from 'node:net';
import ssh2 from 'ssh2';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { directDialer, UnreachableError } from '../../../src/net/dialer';
import {
  connectSsh,
  HostKeyMismatchError,
  SshAuthenticationError,
  SshConnectionLostError,
} from '../../../src/net/ssh';
import { generateSshKeyPair, publicKeyOf } from '../../../src/net/sshKeys';
import { CancelledError } from '../../../src/support/errors';
import { closedPort, finish, listen, serveSsh, temporaryFile } from './servers';

const limits = { timeoutMs: 30_000 };
const otherKey = generateSshKeyPair('other');

async function connect(server, more = {}) {
  const session = await connectSsh({
    dialer: directDialer,
    host: '127.0.0.1',
    port: server.port,
    user: 'slipway',
    hostKeys: [server.host.publicKey],
    privateKeys: [server.user.privateKey],
    ...more,
  });
  onTestFinished(() => session.close());
  return session;
}

describe('logging in', () => {
  it('stops at a wrong host key, before any login attempt', async () => {
    const server = await serveSsh();
    for (const hostKeys of [[otherKey.publicKey], [], ['']]) {
      await expect(connect(server, { hostKeys })).rejects.toThrow(HostKeyMismatchError);
    }
    expect(server.logins).toEqual([]);
  });

  it('asks for the type of host key that is known', async () => {
    const ecdsa = ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 });
    const server = await serveSsh(undefined, [ecdsa.private]);
    expect((await connect(server, { hostKeys: [ecdsa.public] })).closed).toBe(false);
  });

  it('tries each key, and tells a refusal from a dead agent', async () => {
    const server = await serveSsh();
    const privateKeys = [otherKey.privateKey, server.user.privateKey];
    expect((await connect(server, { privateKeys })).closed).toBe(false);
    const agentSocket = `${temporaryFile('')}.missing`;
    const refused = connect(server, { privateKeys: [otherKey.privateKey], agentSocket });
    await expect(refused).rejects.toThrow(SshAuthenticationError);
    await expect(connect(server, { privateKeys: [] })).rejects.toThrow(SshAuthenticationError);
  });

  it('tells a closed port from a server that hangs up', async () => {
    const server = await serveSsh();
    const { port } = await listen(net.createServer((socket) => socket.end()));
    await expect(connect(server, { port })).rejects.toThrow(SshConnectionLostError);
    await expect(connect(server, { port: await closedPort() })).rejects.toThrow(UnreachableError);
  });
});

describe('a command', () => {
  it('gets its input, and returns both outputs and the exit code', async () => {
    const server = await serveSsh((channel, command) => {
      let size = 0;
      channel.on('data', (bytes) => (size += bytes.length));
      channel.on('end', () => {
        const euro = Buffer.from('€');
        channel.stderr.write(euro.subarray(0, 1));
        channel.stderr.write(euro.subarray(1), () => finish(channel, 3, `${command} ${size}`));
      });
    });
    const seen = [];
    const options = { ...limits, input: 'x'.repeat(3_000_000), onOutput: (t) => seen.push(t) };
    const result = await (await connect(server)).exec('count', options);
    expect(result).toEqual({ exitCode: 3, stdout: 'count 3000000', stderr: '€' });
    expect(seen.sort()).toEqual(['count 3000000', '€']);
  });

  it('keeps the end of endless output, and says so', async () => {
    const server = await serveSsh((channel) => finish(channel, 0, `${'x'.repeat(9e6)}end`));
    const { stdout } = await (await connect(server)).exec('yes', limits);
    expect(stdout.length).toBeLessThan(4.3e6);
    expect([stdout.slice(0, 26), stdout.slice(-4)]).toEqual([
      '[earlier output left out]\n',
      'xend',
    ]);
  });

  it('that a signal ends is a failure', async () => {
    const server = await serveSsh((channel) => finish(channel, 'KILL'));
    expect((await (await connect(server)).exec('x', limits)).exitCode).toBe(137);
  });

  it("waits its turn below OpenSSH's limit of sessions", async () => {
    let [running, most] = [0, 0];
    const server = await serveSsh((channel, command) => {
      most = Math.max(most, ++running);
      setTimeout(() => {
        running--;
        finish(channel, 0, command);
      }, 20);
    });
    const session = await connect(server);
    const commands = Array.from({ length: 30 }, (_, index) => String(index));
    const results = await Promise.all(commands.map((command) => session.exec(command, limits)));
    expect(results.map((result) => result.stdout)).toEqual(commands);
    expect(most).toBeLessThanOrEqual(10);
  });

  it('that times out or is cancelled leaves the session usable', async () => {
    const controller = new AbortController();
    const server = await serveSsh((channel, command) => {
      if (command === 'cancel') controller.abort();
      if (command === 'true') finish(channel, 0);
    });
    const session = await connect(server);
    const hanging = Array.from({ length: 9 }, () => session.exec('hang', { timeoutMs: 200 }));
    await Promise.all(hanging.map((run) => expect(run).rejects.toThrow(/did not finish within/)));
    const cancelled = session.exec('cancel', { ...limits, signal: controller.signal });
    await expect(cancelled).rejects.toThrow(CancelledError);
    expect((await session.exec('true', limits)).exitCode).toBe(0);
  });

  it('fails when the connection drops, and so does the next', async () => {
    const server = await serveSsh((channel) => channel.write('half', () => server.dropAll()));
    const session = await connect(server);
    await expect(session.exec('reboot', limits)).rejects.toThrow(SshConnectionLostError);
    expect(session.closed).toBe(true);
    await expect(session.exec('true', limits)).rejects.toThrow(SshConnectionLostError);
  });
});

describe('keys', () => {
  it('replaces the malformed key that ssh2 sometimes makes', () => {
    const generate = ssh2.utils.generateKeyPairSync;
    let malformed;
    do malformed = generate('ed25519');
    while (!(ssh2.utils.parseKey(malformed.private) instanceof Error));
    const spy = vi.spyOn(ssh2.utils, 'generateKeyPairSync').mockReturnValueOnce(malformed);
    onTestFinished(() => spy.mockRestore());

    const { privateKey, publicKey } = generateSshKeyPair('two\nlines');
    expect(publicKey).toMatch(/^ssh-ed25519 \S{68} two lines$/);
    expect(publicKeyOf(privateKey)).toBe(publicKey);
  });

  it('refuses what is no private key', () => {
    for (const text of ['', 'nonsense', otherKey.publicKey]) {
      expect(() => publicKeyOf(text)).toThrow(/Cannot read the SSH private key/);
    }
  });
});
