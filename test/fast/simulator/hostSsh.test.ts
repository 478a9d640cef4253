import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startSimulator } from '../../../src/simulator/simulator';
import { rawProxmox } from '../../support/rawProxmox';

const container = '/nodes/pve1/lxc/103';
const configFile = '/etc/pve/lxc/103.conf';

async function logIn({ env }, hostName, settings = {}) {
  const [, host, port] = new RegExp(`${hostName}=([\\d.]+):(\\d+)`).exec(
    env.SLIPWAY_HOST_ADDRESSES,
  );
  const knownHosts = readFileSync(env.SLIPWAY_KNOWN_HOSTS, 'utf8').split('\n');
  const client = new ssh2.Client().connect({
    host,
    port: Number(port),
    username: env.PROXMOX_VE_SSH_USERNAME,
    privateKey: readFileSync(env.SLIPWAY_HOST_KEY_FILE),
    hostVerifier: (key) =>
      knownHosts.includes(`[${host}]:${port} ssh-ed25519 ${key.toString('base64')}`),
    ...settings,
  });
  onTestFinished(() => void client.end());
  await once(client, 'ready');
  client.on('error', () => undefined);
  const exec = promisify(client.exec).bind(client);

  async function run(command, input = '') {
    const channel = await exec(command);
    const exited = once(channel, 'close');
    const [stdout, stderr] = await Promise.all([text(channel.end(input)), text(channel.stderr)]);
    return { status: (await exited)[0], stdout, stderr };
  }

  async function onPty(command) {
    const channel = await exec(command, { pty: true });
    const exited = once(channel, 'close');
    let screen = '';
    channel.on('data', (bytes) => (screen += bytes));
    const shows = (wanted) =>
      vi.waitFor(() => expect(screen).toContain(wanted), { timeout: 30_000 });
    return { channel, exited, shows };
  }
  return { run, onPty };
}

test('lets only root in, knows only its commands, and removes its key when it closes', async () => {
  const simulator = await startSimulator({ timeScale: 0 });
  await expect(logIn(simulator, 'pve1', { username: 'admin' })).rejects.toThrow('authentication');
  const { run } = await logIn(simulator, 'pve2');
  expect(await run('hostname')).toMatchObject({ status: 0, stdout: 'pve2\n' });
  expect((await run('apt-get update')).status).toBe(127);
  expect((await run('pct destroy 103')).status).toBe(2);
  await simulator.close();
  expect(existsSync(simulator.env.SLIPWAY_HOST_KEY_FILE)).toBe(false);
});

test('modules and sysctls outlast a reboot only through their files', async () => {
  const { simulator } = await rawProxmox();
  const { run } = await logIn(simulator, 'pve2');
  const bridgeSetting = '/proc/sys/net/bridge/bridge-nf-call-iptables';
  await run(
    'install -D -m 644 /dev/stdin /etc/sysctl.d/a.conf',
    'net.bridge.bridge-nf-call-iptables=0\n',
  );
  await run('install -D -m 644 /dev/stdin /etc/modules-load.d/a.conf', 'br_netfilter\n');
  expect((await run('sysctl -p /etc/sysctl.d/a.conf')).status).toBe(1);
  expect((await run('modprobe -a overlay br_netfilter nonsense')).stderr).toContain(
    'nonsense not found',
  );
  const { modules, files } = simulator.machine('pve2');
  expect([[...modules], [...simulator.machine('pve1').modules]]).toEqual([
    ['overlay', 'br_netfilter'],
    [],
  ]);

  await simulator.setHostOnline('pve2', false);
  await expect(logIn(simulator, 'pve2')).rejects.toThrow();
  await simulator.setHostOnline('pve2', true);
  expect([[...modules], files.readText(bridgeSetting)]).toEqual([['br_netfilter'], '0\n']);
});

test(
  "a container's config file is its config, with its snapshots as sections",
  { tags: ['e2e'] },
  async () => {
    const { simulator, api, backend } = await rawProxmox();
    const { run } = await logIn(simulator, 'pve1');
    await api.data('PUT', `${container}/config`, { description: 'é: 100%\n\n[two]' });
    await api.task('POST', `${container}/snapshot`, { snapname: 'before' });
    const before = await api.get(`${container}/config`);
    const { stdout: original } = await run(`cat ${configFile}`);
    expect(original).toMatch(
      /^#%C3%A9%3A 100%25\n#\n#\[two\]\narch: amd64\n[^]*\n\n\[before\]\narch:/,
    );

    const hash = createHash('sha1').update(original).digest('hex');
    const script = `test "$(sha1sum < ${configFile})" = "${hash}  -" && cat > ${configFile}.tmp && mv ${configFile}.tmp ${configFile}`;
    const replace = (content) =>
      run(`flock -w 10 /run/lock/lxc/pve-config-103.lock sh -c '${script}'`, content);
    const edited = original.replace('\n[before]', 'lxc.cap.drop:\nlxc.nonsense: 1\n\n[before]');
    const release = await simulator.holdConfigLock(103);
    expect((await replace(edited)).status).toBe(1);
    release();
    expect([(await replace(edited)).status, (await replace(edited)).status]).toEqual([0, 1]);
    expect((await run(`cat ${configFile}`)).stdout).toBe(edited);

    await run(`echo 'lxc.mount.auto: proc:rw' >> ${configFile}`);
    const rawKeys = [['lxc.cap.drop', '']];
    expect(await api.get(`${container}/config`)).toEqual({
      ...before,
      lxc: rawKeys,
      digest: expect.any(String),
    });
    expect((await api.get(`${container}/config`, { snapshot: 'before' })).lxc).toEqual([
      ['lxc.mount.auto', 'proc:rw'],
    ]);
    await api.task('POST', `${container}/status/reboot`);
    expect(backend.calls).toMatchObject([['start', { rawKeys }]]);

    expect((await run(`chmod 600 ${configFile}`)).stderr).toContain('Operation not permitted');
    expect((await run('test -e /etc/pve/lxc/102.conf')).status).toBe(1);
  },
);

test('reaches scripted guests with pct and qm', async () => {
  const { simulator } = await rawProxmox({ backend: undefined });
  const { run, onPty } = await logIn(simulator, 'pve1');
  expect(await run('pct exec 103 -- hostname')).toMatchObject({ status: 0, stdout: 'jellyfin\n' });
  expect(await run('pct exec 106 -- true')).toMatchObject({
    status: 255,
    stderr: "container '106' not running!\n",
  });
  expect((await run('qm terminal 100')).status).toBe(255);

  const serial = await onPty('qm terminal 100 -iface serial0');
  serial.channel.write('\r');
  await serial.shows('home-assistant login: ');
  serial.channel.write('\x0f');
  expect((await serial.exited)[0]).toBe(0);

  const console = await onPty('pct console 103');
  console.channel.write('\r');
  await console.shows('jellyfin login: ');
  const shell = await onPty('pct enter 103');
  shell.channel.write('whoami\rexit\r');
  await shell.shows('root@jellyfin:~# whoami\r\nroot\r\n');
  expect((await shell.exited)[0]).toBe(0);
});
