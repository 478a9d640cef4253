import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { GuestStoppedError } from '../../../../src/machines/access/guest';
import { openConsole, openSshTerminal } from '../../../../src/machines/access/terminals';
import { HostKeyMismatchError, UnknownHostKeyError } from '../../../../src/net/errors';
import { generateSshKeyPair } from '../../../../src/net/sshKeys';
import { changePower } from '../../../../src/proxmox/guests';
import { migrateGuest } from '../../../../src/proxmox/migrate';
import { addSerialPort } from '../../../../src/proxmox/serial';
import { TokenConsoleError } from '../../../../src/proxmox/termproxy';
import { smallCluster } from '../../../support/world';
import { failureOf } from '../../net/servers';
import { eventually, NO_HOST_SSH, screenOf, startGuestWorld } from './guestWorld';

const consoleOn = (session, target, more = {}) =>
  screenOf((options) => openConsole(session, target, { ...options, ...more }));
const sshOn = (session, target, more = {}) =>
  screenOf((options) => openSshTerminal(session, target, { ...options, ...more }));

describe('a console', () => {
  test.each(['nas', 'pihole'])('logs in to %s, whose output comes byte by byte', async (name) => {
    const { connect, ref, proxmox } = await startGuestWorld();
    proxmox.consoles.frameBytes = 1;
    const { type, terminal, screen } = await consoleOn(connect(), ref(name));
    await type('\r', 'login: ');
    await type('demo\rdemo\recho é😀 | wc -c\r', '\r\n7\r\n');
    expect(screen.text).toContain('echo é😀');

    terminal.resize({ columns: 132, rows: 50 });
    const [session] = proxmox.consoles.sessions;
    await eventually(() => session.sizes.map(({ columns }) => columns)).toEqual([100, 132]);
    terminal.close();
    expect(await terminal.ended).toEqual({});
    await eventually(() => session.isOpen).toBe(false);
  });

  test('delivers a paste that is larger than a frame, and pings only around it', async () => {
    const { connect, ref, proxmox } = await startGuestWorld();
    const session = connect();
    await session.client.get('/version');
    const timers = vi.spyOn(globalThis, 'setInterval');
    onTestFinished(() => timers.mockRestore());
    const { terminal } = await consoleOn(session, ref('nas'));
    const [ping] = timers.mock.calls.findLast(([, pause]) => pause === 30_000);

    const paste = 'ä2😀'.repeat(20_000);
    terminal.write(paste);
    ping();
    terminal.write('end');
    const [received] = proxmox.consoles.sessions;
    await eventually(() => received.input.length).toBe(Buffer.byteLength(paste) + 3);
    expect(received.input.toString() === `${paste}end`).toBe(true);
    expect(received.pings).toBe(1);
  });

  test(
    'comes back after a stop, on the host that the guest has moved to',
    { tags: ['e2e'] },
    async () => {
      const { connect, ref, proxmox } = await startGuestWorld();
      const session = connect();
      const { type, screen, terminal } = await consoleOn(session, ref('gitea'));
      await changePower(session.client, ref('gitea'), 'stop');
      await eventually(() => screen.notices.join()).toContain(
        'Waiting for gitea to be reachable again',
      );
      terminal.write('lost\r');
      terminal.resize({ columns: 90, rows: 20 });
      await migrateGuest(session.client, ref('gitea'), { target: 'pve3' });
      await changePower(session.client, ref('gitea'), 'start');
      await eventually(() => screen.notices.at(-1)).toBe('Connected to gitea again.');

      const latest = proxmox.consoles.sessions.at(-1);
      await eventually(() => latest.sizes).toEqual([{ columns: 90, rows: 20 }]);
      await type('x', 'x');
      expect([latest.request.host, latest.input.toString()]).toEqual(['pve3', 'x']);
    },
  );

  test('names a stopped guest and a missing serial port, which can be added', async () => {
    const { connect, ref, proxmox } = await startGuestWorld();
    const session = connect();
    await expect(consoleOn(session, ref('unifi'))).rejects.toThrow(GuestStoppedError);
    proxmox.changeGuest(101, { serial0: '/dev/ttyS0' });
    const open = () => consoleOn(session, ref('nas'));
    await expect(open()).rejects.toMatchObject({ name: 'NoSerialPortError', isPending: false });
    proxmox.changeGuest(101, { serial0: null });

    const added = await addSerialPort(session.client, ref('nas'));
    expect(added).toEqual({ port: 'serial0', needsReboot: true });
    await expect(open()).rejects.toMatchObject({ name: 'NoSerialPortError', isPending: true });
    await changePower(session.client, ref('nas'), 'reboot');
    await open();
    expect(proxmox.consoles.sessions).toHaveLength(1);
  });

  test.each([
    ['a reboot', 'gitea', (client, guest) => changePower(client, guest, 'reboot')],
    ['a reboot', 'pihole', (client, guest) => changePower(client, guest, 'reboot')],
    ['a move', 'gitea', (client, vm) => migrateGuest(client, vm, { target: 'pve3', online: true })],
  ])(
    'notices %s of %s without a key, though PVE 9 keeps it open',
    { tags: ['e2e'] },
    async (_, name, act) => {
      const { connect, ref, proxmox } = await startGuestWorld();
      const session = connect();
      const { screen } = await consoleOn(session, ref(name));
      await act(session.client, ref(name));
      await eventually(() => screen.notices.at(-1)).toBe(`Connected to ${name} again.`);
      expect(proxmox.consoles.sessions.map(({ input }) => input.length)).toEqual([0, 0]);
    },
  );

  test('follows a guest that HA recovers from a dead host', { tags: ['e2e'] }, async () => {
    const { connect, ref, proxmox } = await startGuestWorld();
    proxmox.addGuest({ vmid: 900, name: 'kept', host: 'pve2', storage: 'shared' });
    const { screen } = await consoleOn(connect(), ref('kept'));
    await proxmox.setHostOnline('pve2', false);
    await proxmox.recoverGuest(900, 'pve3');
    await eventually(() => screen.notices.at(-1)).toBe('Connected to kept again.');
    expect(proxmox.consoles.sessions.at(-1).request.host).toBe('pve3');
  });

  test.each([1, 4096])('of a container wipes no hint, in frames of %i bytes', async (size) => {
    const { connect, ref, proxmox } = await startGuestWorld();
    proxmox.consoles.frameBytes = size;
    const { screen } = await consoleOn(connect(), ref('pihole'));
    proxmox.consoles.sessions[0].print('one\x1b[H\x1b[Jtwo');
    await eventually(() => screen.text).toContain('two');
    expect(screen.text).toBe('one\x1b[H\x1b[Jtwo');
  });

  test("a host's shell ends with exit, on PVE 8", async () => {
    const { connect, proxmox } = await startGuestWorld({ pve: 8 });
    const { username, password } = proxmox.rootLogin;
    const asRoot = { PROXMOX_VE_USERNAME: username, PROXMOX_VE_PASSWORD: password };
    const session = connect({ ...asRoot, PROXMOX_VE_API_TOKEN: undefined });
    const { type, terminal } = await consoleOn(session, { host: 'pve2' });
    await type('hostname\r', '\r\npve2\r\n');
    terminal.write('exit\r');
    expect(await terminal.ended).toEqual({});
  });
});

describe('where a token opens no console', () => {
  test('the versions are named', async () => {
    const { connect, ref } = await startGuestWorld({ pve: 8 });
    const session = connect(NO_HOST_SSH);
    const error = await failureOf(consoleOn(session, ref('nas')));
    expect(error).toBeInstanceOf(TokenConsoleError);
    expect(error.message).toContain('qemu-server 9.1.7 or 8.4.7');
    expect(error.evidence).toContain('Cannot connect to the Proxmox host pve2 over SSH');
    const ofHost = await failureOf(consoleOn(session, { host: 'pve1' }));
    expect(ofHost.message).toMatch(/pve-manager 9.0.13 or later\. No release of Proxmox VE 8/);
    expect(ofHost.hint).toContain('upgrade to Proxmox VE 9');
  });

  test.each(['nas', 'pihole'])('SSH to the host of %s is used', async (name) => {
    const { connect, ref } = await startGuestWorld({ pve: 8 });
    const { type, screen } = await consoleOn(connect(), ref(name));
    await type('\r', `${name} login: `);
    expect(screen.notices).toEqual([expect.stringContaining('uses SSH to pve')]);
  });

  test('a password is asked for once, and a wrong one is not kept', async () => {
    const { connect, ref, proxmox } = await startGuestWorld({ pve: 8 });
    const session = connect(NO_HOST_SSH);
    const login = { kind: 'password', ...proxmox.login };
    const askLogin = vi.fn(async () => login).mockResolvedValueOnce({ ...login, password: 'no' });
    await expect(consoleOn(session, ref('nas'), { askLogin })).rejects.toThrow('did not accept');
    for (const name of ['nas', 'pihole']) {
      await (await consoleOn(session, ref(name), { askLogin })).type('\r', 'login: ');
    }
    expect(askLogin).toHaveBeenCalledTimes(2);
  });
});

describe('an SSH terminal', () => {
  test(
    'on our machine follows the window, survives a reboot, and ends with exit',
    { tags: ['e2e'] },
    async () => {
      const { connect, ref, apply } = await startGuestWorld();
      await apply(smallCluster({ workers: undefined }));
      const { type, terminal, screen } = await sshOn(connect(), ref('homelab-cp-1'));
      terminal.resize({ columns: 132, rows: 50 });
      await type('stty size\r', '50 132');
      terminal.write('sudo reboot\r');
      await eventually(() => screen.notices.at(-1)).toBe('Connected to homelab-cp-1 again.');
      await type('whoami; stty size\r', 'slipway\r\n50 132');
      terminal.write('exit 3\r');
      expect(await terminal.ended).toEqual({ exitCode: 3 });
    },
  );

  test("on another guest reads the host key through the agent, and uses the user's key", async () => {
    const { connect, addVm, writeSshFile } = await startGuestWorld();
    const { ref } = await addVm('theirs');
    await (await sshOn(connect(), ref)).type('whoami\r', '\r\nadmin\r\n');
    writeSshFile('config', 'Host theirs\n  HostName 192.0.2.200\n  User nobody\n');
    await expect(sshOn(connect(), ref)).rejects.toThrow('none of the SSH keys for user nobody');
  });

  test('without an agent needs the right key in known_hosts', async () => {
    const { connect, addVm, writeSshFile } = await startGuestWorld();
    const { ref, inside } = await addVm('theirs', { agent: '0' });
    await expect(sshOn(connect(), ref)).rejects.toThrow(UnknownHostKeyError);
    writeSshFile('known_hosts', `192.0.2.200 ${generateSshKeyPair('').publicKey}\n`);
    await expect(sshOn(connect(), ref)).rejects.toThrow(HostKeyMismatchError);
    const hostKey = inside.files.readText('/etc/ssh/ssh_host_ed25519_key.pub');
    writeSshFile('known_hosts', `192.0.2.200 ${hostKey}`);
    await (await sshOn(connect(), ref)).type('hostname\r', '\r\ntheirs\r\n');
  });
});
