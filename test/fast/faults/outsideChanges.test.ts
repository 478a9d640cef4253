// Random changes behind Slipway's back, and random commands, judged by the simulator's own state.
import { expect, it } from 'vitest';
import { IS_THOROUGH, SEED, seeded } from '../../support/mishaps';
import { addDisk, hasDisk, migrate, slipway } from '../../support/outside';
import { startWorld } from '../../support/world';
import { inProxmox, kubernetesOf } from '../engine/dayTwo/helpers';

const ROUNDS = IS_THOROUGH ? 60 : 14;
const CP = 'homelab-cp-1';
const MATCHES_SPEC = 'homelab matches the spec.';

const isOn = (guest) => guest.startedAt !== undefined;

class Story {
  workerCount = 2;
  /** What the user put on the machines. Each is there for as long as `exists` says so. */
  data = [];
  log = [];

  constructor(world, distribution, random) {
    Object.assign(this, { world, distribution, random });
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  get guests() {
    const all = [...this.world.proxmox.state.guests.values()];
    return all.filter(({ config }) => config.name?.startsWith('homelab-'));
  }

  get workers() {
    return this.guests.filter(({ config }) => config.name !== CP);
  }

  /** Whether Kubernetes has that Node, and its kubelet runs. */
  isNode(guest) {
    const nodes = kubernetesOf(this.world, CP).list('Node');
    return isOn(guest) && nodes.some(({ metadata }) => metadata.name === guest.config.name);
  }

  /** A deleted machine's Node stays NotReady, even if the spec needs no replacement for it. */
  get hasOrphanedNode() {
    const nodes = kubernetesOf(this.world, CP).list('Node');
    return nodes.some(({ metadata }) => !this.world.guest(metadata.name));
  }

  get isWhole() {
    if (!this.world.guest(CP) || this.workers.length < this.workerCount) return false;
    return this.guests.every((guest) => this.isNode(guest)) && !this.hasOrphanedNode;
  }

  run(command, ...args) {
    this.log.push([command, ...args].join(' '));
    const workers = { general: { count: this.workerCount } };
    return slipway(this.world, { distribution: this.distribution, workers }, command, ...args);
  }
}

/** Each returns false if it does not apply to that guest. */
const CHANGES = {
  async delete({ world }, { config }) {
    if (config.name === CP) return false;
    await inProxmox(world, config.name).delete();
  },
  stop: ({ world }, { config }) => inProxmox(world, config.name).power('stop'),
  migrate(story, { config, host }) {
    const others = ['pve1', 'pve2', 'pve3'].filter((other) => other !== host);
    return migrate(story.world, config.name, story.pick(others));
  },
  addDisk({ world, data }, guest) {
    if (guest.config.scsi5) return false;
    addDisk(world, guest.config.name, { storage: 'local-lvm', sizeGiB: 1 });
    // A migration renames the disk.
    const exists = () => hasDisk(world, guest.config.scsi5.split(',')[0]) && isThere(world, guest);
    data.push({ kind: 'disk', exists });
  },
  addLocalVolume(story, guest) {
    const { world, data } = story;
    if (!story.isNode(guest)) return false;
    world.guests.addLocalVolume(guest.config.name, { name: `data-${story.log.length}` });
    data.push({ kind: 'volume', exists: () => isThere(world, guest) });
  },
  addToNotes({ world }, { vmid, config }) {
    world.proxmox.changeGuest(vmid, { description: `Mine.\n${config.description}` });
  },
  overwriteNotes: ({ world }, { vmid }) =>
    world.proxmox.changeGuest(vmid, { description: 'Mine.' }),
  async deleteNode(story, guest) {
    if (guest.config.name === CP || !story.isNode(guest)) return false;
    await story.world.guests.deleteNode(guest.config.name);
  },
};

function isThere(world, guest) {
  return world.proxmox.state.guests.get(guest.vmid) === guest;
}

function hasRecord({ config }) {
  return config.description.includes('slipway:record');
}

async function checkStatus(story) {
  const { state, machines } = (await story.run('status', '--json')).json();
  const { guests } = story;
  expect(state === 'absent').toBe(guests.length === 0);
  expect(state === 'ready', `the state ${state}`).toBe(story.isWhole && guests.every(hasRecord));
  if (state === 'not-ready') expect(story.isWhole).toBe(false);
  for (const guest of guests) {
    const row = machines.find(({ vmid }) => vmid === guest.vmid);
    const power = isOn(guest) ? 'running' : 'stopped';
    expect(row).toMatchObject({ host: guest.host, status: hasRecord(guest) ? power : 'unknown' });
    if (row.node === 'Ready') expect(story.isNode(guest)).toBe(true);
  }
  const missing = machines.filter(({ status }) => status === 'missing');
  expect(missing.filter(({ name }) => story.world.guest(name))).toEqual([]);
  if (guests.some(hasRecord)) expect(machines.length).toBeGreaterThan(story.workerCount);
}

/** What a command's own words promise. */
const CLAIMS = {
  'homelab is stopped.': (story) => !story.guests.some(isOn),
  'homelab is running.': (story) =>
    story.workers.length >= story.workerCount && story.guests.every(isOn),
  'homelab is destroyed.': (story) => story.guests.length === 0,
  [MATCHES_SPEC]: (story) => story.isWhole && story.workers.length === story.workerCount,
};

async function randomCommand(story) {
  const consent = story.random() < 0.4 ? ['--delete-data'] : [];
  const lost = story.guests.find((guest) => !hasRecord(guest));
  if (lost && story.random() < 0.6) {
    for (const name of [CP, lost.config.name]) await inProxmox(story.world, name).power('start');
    return story.run('adopt', lost.config.name, String(lost.vmid), '--yes');
  }
  if (story.guests.length === 0) return story.run('apply', '--yes');
  const command = story.pick(['apply', 'apply', 'scale', 'replace', 'stop', 'start', 'destroy']);
  if (command === 'stop' || command === 'start') return story.run(command, '--yes');
  if (command === 'destroy') return story.run(command, '--yes', ...consent);
  if (command === 'scale') story.workerCount = story.pick([1, 2, 3]);
  const replaced = command === 'replace' && story.pick(story.workers)?.config.name;
  const flags = ['--yes', '--allow-delete', '--no-merge', ...consent];
  return replaced ? story.run('replace', replaced, ...flags) : story.run('apply', ...flags);
}

async function playRound(story, claimsChecked) {
  const [name, change] = story.pick(Object.entries(CHANGES));
  const guest = story.pick(story.guests);
  if (guest && (await change(story, guest)) !== false)
    story.log.push(`${name} ${guest.config.name}`);
  story.data = story.data.filter(({ exists }) => exists());
  await checkStatus(story);

  const { stdout, stderr, status } = await randomCommand(story);
  const hasConsent = story.log.at(-1).includes('--delete-data');
  story.log.push(`  ${status}: ${(status === 0 ? stdout : stderr).trim().split('\n').at(-1)}`);
  for (const [words, holds] of Object.entries(CLAIMS)) {
    if (!stdout.includes(words)) continue;
    claimsChecked.add(words);
    expect(holds(story), words).toBe(true);
  }
  // Destroying a cluster that cannot be queried is allowed, and the plan says what that may cost.
  const isUnasked = stderr.includes('could not query Kubernetes for local volumes');
  const lost = story.data.filter(
    ({ exists, kind }) => !exists() && !(kind === 'volume' && isUnasked),
  );
  if (!hasConsent) expect(lost, "the user's data").toEqual([]);
}

it.each([
  ['k3s', SEED],
  ['kubeadm', SEED + 1],
])(
  '%s: what Slipway prints is true, and only the flag deletes data (seed %i)',
  { tags: ['slow'], timeout: ROUNDS * 20_000 },
  async (distribution, seed) => {
    const world = await startWorld();
    const others = world.snapshot().guests;
    const story = new Story(world, distribution, seeded(seed));
    const claimsChecked = new Set();
    expect(await story.run('apply', '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(MATCHES_SPEC),
    });
    try {
      for (let round = 0; round < ROUNDS; round++) await playRound(story, claimsChecked);
    } catch (error) {
      error.message += `\n${story.log.join('\n')}`;
      throw error;
    }
    expect(claimsChecked.size).toBeGreaterThan(0);
    expect(
      world.snapshot().guests.filter(({ vmid }) => others.some((other) => other.vmid === vmid)),
    ).toEqual(others);
  },
);
