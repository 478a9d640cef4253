import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Cdrom, ExecResult, NetworkCard } from '../../../src/simulator/guests/backend';
import { MINUTE, NotYet, waitFor } from '../../../src/support/wait';
import { folderOf, type Part } from '../lab/cache';
import { createCgroups, removeCgroups } from '../lab/cgroups';
import { attempt, run } from '../lab/programs';
import { BRIDGE } from '../lab/sandbox';
import { setUpLxc } from './lxc';
import type { PowerOn } from './machine';

const SCRIPT = fileURLToPath(new URL('container.sh', import.meta.url));
/** How systemd-nspawn ends when its guest reboots. */
const REBOOT_EXIT_CODE = 133;

/** A container has no drives, so cloud-init finds the files of a `cidata` disc in a folder. */
async function fillSeed(disk: string, cdroms: Cdrom[]): Promise<void> {
  const seed = join(disk, 'seed');
  await mkdir(seed, { recursive: true });
  for (const file of await readdir(seed)) await rm(join(seed, file), { recursive: true });

  for (const cdrom of cdroms) {
    const iso = join(disk, 'cdrom.iso');
    await writeFile(iso, cdrom.bytes);
    if (/^Volume id: cidata$/im.test(await run(['isoinfo', '-d', '-i', iso]))) {
      await run(['xorriso', '-osirrox', 'on', '-indev', iso, '-extract', '/', seed]);
    }
    await rm(iso);
  }
}

/** Every bridge but the first is a segment of its own, without a gateway. */
async function segmentOf({ bridge, vlan = 0 }: NetworkCard): Promise<string> {
  if (bridge === 'vmbr0') return BRIDGE;
  const name = `${bridge}v${vlan}`;
  // It fails for a segment that is there already.
  await attempt(['ip', 'link', 'add', name, 'up', 'type', 'bridge']);
  return name;
}

async function plugIn(namespace: string, card: NetworkCard, name: string): Promise<string> {
  const port = `${namespace}${name}`;
  const peer = ['peer', name, 'address', card.mac, 'netns', namespace];
  await run([
    'ip',
    'link',
    'add',
    port,
    'up',
    'master',
    await segmentOf(card),
    'type',
    'veth',
    ...peer,
  ]);
  return port;
}

function childrenOf(pid: number): string[] {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
}

async function runInside(nspawn: number, command: string[], input?: Buffer): Promise<ExecResult> {
  // Until a child of nspawn has become systemd, its root may still be the host's.
  const isSystemd = (pid: string) =>
    readFile(`/proc/${pid}/comm`, 'utf8').then(
      (name) => name === 'systemd\n',
      () => false,
    );
  const first = await waitFor({ what: "the guest's systemd", timeoutMs: 2 * MINUTE }, async () => {
    const [child] = childrenOf(nspawn);
    return child && (await isSystemd(child)) ? child : new NotYet();
  });
  const nsenter = ['nsenter', `--target=${first}`, '--all', '--root', '--wd'];
  const { exitCode, stdout, stderr } = await attempt([...nsenter, ...command], { input });
  return { exitCode, stdout: Buffer.from(stdout), stderr: Buffer.from(stderr) };
}

/** Boots the guest root under systemd-nspawn, on the host's kernel. */
export const powerOnContainer: PowerOn = async (hardware, { disk, sockets }) => {
  const name = `g${hardware.vmid}`;
  await fillSeed(disk, hardware.cdroms);
  await run(['ip', 'netns', 'add', name]);
  const ports: string[] = [];
  for (const [index, card] of hardware.cards.entries())
    ports.push(await plugIn(name, card, `eth${index}`));
  const cgroups = await createCgroups(name);
  const parts: Part[] = ['container', 'node', 'kine', 'archive'];
  if (hardware.kind === 'lxc') {
    parts.push('lxc');
    await setUpLxc(hardware, join(disk, 'upper'));
  }
  const layers = parts.map((part) => `${folderOf(part)}/layer`);

  const enter = [`--net=/run/netns/${name}`, 'unshare', '--mount'];
  const nspawn = spawn('nsenter', [...enter, 'bash', SCRIPT], {
    cwd: disk,
    env: {
      PATH: process.env.PATH,
      CGROUPS: cgroups.join(' '),
      LAYERS: [...layers, `${folderOf('debian')}/root`].join(':'),
      KIND: hardware.kind,
      SOCKETS: sockets,
    },
  });

  async function clearAway([exitCode]: unknown[]): Promise<boolean> {
    await removeCgroups(cgroups);
    for (const port of ports) await run(['ip', 'link', 'delete', port]);
    await run(['ip', 'netns', 'delete', name]);
    return exitCode === REBOOT_EXIT_CODE;
  }

  return {
    process: nspawn,
    ended: once(nspawn, 'close').then(clearAway),
    pressPowerButton: async () => void nspawn.kill('SIGTERM'),
    cutPower() {
      // The guest's first process is nspawn's child, and all others end with it.
      for (const pid of childrenOf(nspawn.pid)) process.kill(Number(pid), 'SIGKILL');
      nspawn.kill('SIGKILL');
    },
    changeMedia: (cdroms) => fillSeed(disk, cdroms),
    // Under the name that a VM's kernel would give it.
    plugCard: async (card) => void ports.push(await plugIn(name, card, `ens${18 + ports.length}`)),
    enter: (command, input) => runInside(nspawn.pid, command, input),
  };
};
