// A world whose scripted guests a test can reach into, with a user who has an ~/.ssh.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { Session } from '../../../../src/machines/access/session';
import { settingsFrom } from '../../../../src/machines/access/settings';
import { generateSshKeyPair } from '../../../../src/net/sshKeys';
import { listInterfaces } from '../../../../src/proxmox/agent';
import { Clock } from '../../../../src/simulator/clock';
import { createScriptedGuests } from '../../../../src/simulator/guests/scripted/backend';
import { internet } from '../../../../src/simulator/internet';
import { startWorld } from '../../../support/world';

export const eventually = (read) => expect.poll(read, { timeout: 40_000 });

/** Takes away the simulator's SSH access to its hosts. */
export const NO_HOST_SSH = { SLIPWAY_KNOWN_HOSTS: undefined, SLIPWAY_HOST_KEY_FILE: undefined };

export async function startGuestWorld(options = {}) {
  const backend = createScriptedGuests({ clock: new Clock(0), internet });
  const world = await startWorld({ backend, ...options });
  const sshFolder = join(world.folder, '.ssh');
  const userKey = generateSshKeyPair('user');
  mkdirSync(sshFolder);
  writeFileSync(join(sshFolder, 'id_ed25519'), userKey.privateKey);

  function connect(changes = {}) {
    const home = { HOME: world.folder, USERPROFILE: world.folder };
    const settings = settingsFrom({ ...world.env, ...home, ...changes });
    // Windows has an agent without being told, and it is the developer's own.
    const session = new Session({ ...settings, route: { ...settings.route, agentSocket: '' } });
    onTestFinished(() => session.close());
    return session;
  }

  function ref(name) {
    const guests = [...world.proxmox.state.guests.values()];
    const guest = guests.find(({ config }) => (config.name ?? config.hostname) === name);
    return { vmid: guest.vmid, host: guest.host, type: guest.kind };
  }

  /** Someone else's running VM, whose user `admin` has the user's key. */
  async function addVm(name, config = {}) {
    const login = { ciuser: 'admin', sshkeys: encodeURIComponent(userKey.publicKey) };
    world.proxmox.addGuest({ vmid: 200, name, address: '192.0.2.200', config: login });
    await listInterfaces(connect().client, ref(name));
    world.proxmox.changeGuest(200, config);
    return { ref: ref(name), inside: backend.guest(name) };
  }

  const writeSshFile = (name, text) => writeFileSync(join(sshFolder, name), text);
  return { ...world, backend, connect, ref, addVm, writeSshFile };
}

/** What a terminal shows. `type` waits until it shows `expected` after the keys. */
export async function screenOf(open) {
  const screen = { text: '', notices: [] };
  const terminal = await open({
    size: { columns: 100, rows: 30 },
    onData: (text) => (screen.text += text),
    onNotice: (text) => screen.notices.push(text),
  });
  onTestFinished(() => terminal.close());
  async function type(keys, expected) {
    screen.text = '';
    terminal.write(keys);
    await eventually(() => screen.text).toContain(expected);
  }
  return { screen, terminal, type };
}
