import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import type { PlannedMachine } from '../../src/engine/model/plan';
import { Session } from '../../src/machines/access/session';
import { settingsFrom } from '../../src/machines/access/settings';
import { getConfig, getStatus } from '../../src/proxmox/guests';
import { run } from '../../test/real/lab/programs';
import { IS_TRIAL, record, seconds, timed, times } from '../harness/results';
import { startSite, type Site } from '../harness/site';
import { downloadImage } from '../harness/someSteps';

const MACHINES = IS_TRIAL ? 5 : 20;

/** Makes ready, and returns the command to time. */
type Contender = (site: Site, machines: PlannedMachine[], image: string) => Promise<string[]>;

/** What Slipway asks for, with Proxmox's own cloud-init drive in place of an ISO. */
function settingsOf(machine: PlannedMachine, image: string): object {
  const { vmid, name, host, storage, address, cpu, memoryMiB } = machine;
  return {
    ...{ vmid, name, node: host, cores: cpu, memory: memoryMiB, cpu: 'x86-64-v2-AES' },
    ...{ scsihw: 'virtio-scsi-single', boot: 'order=scsi0', agent: '1', onboot: true },
    scsi: { scsi0: `${storage}:0,import-from=${image}`, scsi1: `${storage}:cloudinit` },
    net: { net0: 'virtio,bridge=vmbr0' },
    serial: { serial0: 'socket' },
    ipconfig: { ipconfig0: `ip=${address}/22,gw=10.20.0.1` },
    timeout: 300,
  };
}

function playbook(name: string): Contender {
  return async ({ env, folder }, machines, image) => {
    const [user, id, secret] = env.PROXMOX_VE_API_TOKEN.split(/[!=]/);
    const { host } = new URL(env.PROXMOX_VE_ENDPOINT);
    const variables = {
      ansible_python_interpreter: '/usr/bin/python3',
      ansible_pipelining: true,
      login: { api_host: host, api_user: user, api_token_id: id, api_token_secret: secret },
      machines: machines.map((each) => ({ vmid: each.vmid, settings: settingsOf(each, image) })),
    };
    const file = join(folder, 'variables.json');
    writeFileSync(file, JSON.stringify(variables));
    return ['ansible-playbook', '-e', `@${file}`, `bench/rivals/${name}.yaml`];
  };
}

const slipway: Contender = async ({ folder, specFile }) => {
  const outfile = join(folder, 'startMachines.cjs');
  await build({
    entryPoints: ['bench/harness/startMachines.ts'],
    outfile,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['cpu-features', '*.node'],
  });
  return [process.execPath, outfile, specFile];
};

async function expectRunning({ env }: Site, machines: PlannedMachine[]): Promise<void> {
  const session = new Session(settingsFrom(env));
  for (const { vmid, host } of machines) {
    const guest = { vmid, host, type: 'qemu' } as const;
    expect((await getStatus(session.client, guest)).status).toBe('running');
    expect((await getConfig(session.client, guest)).scsi0).toContain('size=32G');
  }
  await session.close();
}

async function readied(contender: Contender): Promise<() => Promise<number>> {
  const site = await startSite(MACHINES, 3);
  const { image, machines } = await downloadImage(site.env, site.specFile);
  const command = await contender(site, machines, image.volid);
  return async () => {
    const env = { ...site.env, ANSIBLE_HOME: site.folder, ANSIBLE_ASYNC_DIR: site.folder };
    const elapsed = await timed(() => run(command, { env }));
    await expectRunning(site, machines);
    return elapsed;
  };
}

test('ansible', async () => {
  const contenders = [playbook('ordinary'), playbook('async'), slipway];
  const elapsed: number[] = [];
  for (const race of await Promise.all(contenders.map(readied))) elapsed.push(await race());

  const [ordinary, parallel, ours] = elapsed;
  const against = (rival: number): string =>
    `${seconds(ours)} against ${seconds(rival)}: ${times(rival / ours)} as fast`;
  record(
    'ansible',
    {
      work: `Creating and starting ${MACHINES} VMs, against an ordinary playbook (modelled)`,
      measured: against(ordinary),
      target: 'At least 3 ×',
      isMet: ordinary / ours >= 3,
    },
    {
      work: 'The same, against a playbook with `async` (modelled)',
      measured: against(parallel),
      target: 'Faster',
      isMet: ours < parallel,
    },
  );
});
