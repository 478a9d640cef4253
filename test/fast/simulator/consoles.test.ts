import { once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { socketPair } from '../../../src/simulator/guests/scripted/socketPair';
import { rawProxmox } from '../../support/rawProxmox';

const vm = '/nodes/pve1/qemu/100';
const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });

/** Every guest's console echoes what it is sent. */
async function withConsoles(options) {
  const proxmox = await rawProxmox(options);
  const { simulator, backend } = proxmox;
  const guestEnds = [];
  backend.openConsole = async () => {
    const [ours, theirs] = socketPair();
    guestEnds.push(ours.pipe(ours));
    return theirs;
  };
  const tokenHeaders = { Authorization: `PVEAPIToken=${simulator.env.PROXMOX_VE_API_TOKEN}` };

  async function connect(path, { port, ticket }, headers = tokenHeaders) {
    const query = new URLSearchParams({ port, vncticket: ticket });
    const url = `${simulator.env.PROXMOX_VE_ENDPOINT}/api2/json${path}/vncwebsocket?${query}`;
    const socket = new WebSocket(url, 'binary', { headers, ca: simulator.caCertificate });
    const frames = [];
    socket.on('message', (frame) => frames.push(frame));
    const closed = new Promise((resolve) => socket.on('close', resolve));
    await once(socket, 'open');
    const text = () => Buffer.concat(frames).toString();
    const shows = (wanted) => eventually(() => expect(text()).toContain(wanted));
    const type = (keys) => socket.send(`0:${Buffer.byteLength(keys)}:${keys}`);
    return { socket, frames, closed, text, shows, type };
  }

  async function open(path, headers = tokenHeaders) {
    const proxy = await proxmox.withHeaders(headers).data('POST', `${path}/termproxy`);
    const console = await connect(path, proxy, headers);
    console.socket.send(`${proxy.user}:${proxy.ticket}\n`);
    return { ...console, proxy };
  }

  async function loggedIn(login) {
    const { ticket, CSRFPreventionToken } = await proxmox.api.data('POST', '/access/ticket', login);
    return { Cookie: `PVEAuthCookie=${encodeURIComponent(ticket)}`, CSRFPreventionToken };
  }
  return { ...proxmox, guestEnds, connect, open, loggedIn };
}

test('carries data, sizes and pings, counting lengths in bytes across frames', async () => {
  const { simulator, api, open, guestEnds } = await withConsoles();
  const { socket, frames, shows, closed, proxy, type } = await open(vm);
  socket.send('1:120:40:');
  socket.send('20:5:é');
  socket.send('abc0:1:é');
  await shows('éabc');
  expect(frames[0].toString()).toMatch(/^OKstarting serial terminal on interface serial0\r\n/);
  const [session] = simulator.consoles.sessions;
  expect(session).toMatchObject({ sizes: [{ columns: 120, rows: 40 }], pings: 1 });
  expect(session.input).toEqual(Buffer.from('éabcé').subarray(0, -1));

  // On PVE 9 the end of the program shows only at the next key.
  guestEnds[0].end();
  socket.send('2');
  await eventually(() => expect(session.pings).toBe(2));
  expect(session.isOpen).toBe(true);
  type('x');
  expect(await closed).toBe(1006);
  expect(await api.finish(proxy.upid)).toBe('OK');
  expect(simulator.violations).toEqual([]);
});

test('splits output where a test asks', async () => {
  const { simulator, open } = await withConsoles();
  simulator.consoles.frameBytes = 1;
  const { frames, shows } = await open(vm);
  await shows('serial0\r\n');
  expect(frames.every((frame) => frame.length === 1)).toBe(true);
  const euro = Buffer.from('€');
  simulator.consoles.sessions[0].print(euro.subarray(0, 2), euro.subarray(2));
  await shows('€');
  expect(frames.slice(-2).map((frame) => frame.length)).toEqual([2, 1]);
});

test('a ticket is good for one connection, to one guest, for a short time', async () => {
  const { simulator, api, open, connect } = await withConsoles();
  const { proxy } = await open(vm);
  await expect(connect(vm, proxy)).rejects.toThrow('socket hang up');
  await expect(connect('/nodes/pve2/qemu/101', proxy)).rejects.toThrow('401');

  const stale = await api.data('POST', `${vm}/termproxy`);
  simulator.ageTickets(41);
  await expect(connect(vm, stale)).rejects.toThrow('401');

  simulator.consoles.waitMs = 1;
  const late = await api.data('POST', `${vm}/termproxy`);
  expect(await api.finish(late.upid)).toBe('failed waiting for client: timed out');
  await expect(connect(vm, late)).rejects.toThrow('socket hang up');
});

test('just closes on a wrong ticket line, a fragment or a frame that is too large', async () => {
  const { api, open, connect, simulator } = await withConsoles();
  const proxy = await api.data('POST', `${vm}/termproxy`);
  const stranger = await connect(vm, proxy);
  stranger.socket.send(`slipway@pve:${proxy.ticket}\n`);
  await stranger.closed;
  expect(stranger.text()).toBe('');

  const fragmenter = await open(vm);
  await fragmenter.shows('OK');
  fragmenter.socket.send('0:2:a', { fin: false });
  fragmenter.socket.send('b');
  await fragmenter.closed;
  const paster = await open(vm);
  await paster.shows('OK');
  paster.type('x'.repeat(128 * 1024));
  await paster.closed;
  expect(simulator.consoles.sessions.map(({ input }) => input.length)).toEqual([0, 0]);
});

test('says OK before it finds that a guest is off, or has no serial port', async () => {
  const { simulator, open } = await withConsoles({ pve: 8 });
  simulator.consoles.tokensWork = true;
  const lastWords = async (path) => {
    const { closed, text } = await open(path);
    return closed.then(text);
  };
  expect(await lastWords('/nodes/pve3/qemu/105')).toBe('OKunable to find a serial interface\r\n');
  simulator.changeGuest(105, { serial0: 'socket' });
  expect(await lastWords('/nodes/pve3/qemu/105')).toBe('OKVM 105 not running\r\n');
  expect(await lastWords('/nodes/pve1/lxc/106')).toContain('106 is not running');
});

test("a serial port's second client hears nothing until the first has left", async () => {
  const { open, guestEnds } = await withConsoles();
  const first = await open(vm);
  await first.shows('OK');
  const second = await open(vm);
  second.type('second');
  await second.shows('OK');
  first.type('first');
  await first.shows('first');
  expect(guestEnds).toHaveLength(1);
  first.socket.close();
  await second.shows('second');
});

test('on PVE 8 a token gets a ticket that termproxy refuses, and a password login works', async () => {
  const { simulator, open, loggedIn } = await withConsoles({ pve: 8 });
  const refused = await open(vm);
  await refused.closed;
  expect(refused.text()).toBe('');
  await (await open('/nodes/pve3/lxc/102', await loggedIn(simulator.login))).shows('OK');
  simulator.consoles.tokensWork = true;
  await (await open(vm)).shows('OK');
});

test("a host's shell asks all but root@pam to log in", async () => {
  const { simulator, open, loggedIn } = await withConsoles();
  const token = await open('/nodes/pve2');
  token.type(`root\rwrong\rroot\r${simulator.rootLogin.password}\rhostname\r`);
  await token.shows('root@pve2:~# hostname\r\npve2\r\n');
  expect(token.text()).toMatch(/^OKpve2 login: [^]*Login incorrect/);
  expect(token.proxy.upid).toMatch(/^UPID:pve1:.*:vncshell:/);

  const root = await open('/nodes/pve1', await loggedIn(simulator.rootLogin));
  await root.shows('root@pve1:~# ');
  expect(root.text()).not.toContain('login:');
});
