import { describe, expect, it } from 'vitest';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { privilegesFor } from '../../../src/proxmox/privileges';
import {
  exampleText,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

const WORKER = 'homelab-general-1';
const NOTHING = { problems: [], changes: [], steps: [] };
const withWorker = (settings, more = {}) =>
  smallCluster({ workers: { general: { count: 1, ...settings } }, ...more });

describe('in a spec', () => {
  const problemsOf = (defaults) =>
    parseSpec(exampleText('k3s-minimal', { defaults })).problems.map(({ message }) => message);

  it.each([
    [{ vm: { cores: 4 } }, 'is managed by Slipway. Use cpu.'],
    [{ vm: { bios: 'ovmf' } }, 'Use firmware.'],
    [{ vm: { serial0: 'socket' } }, 'is managed by Slipway'],
    [{ vm: { args: '-cpu host' } }, 'cannot be set with an API token'],
    [{ vm: { usb0: 'host=1a86:7523' } }, 'write "mapping=NAME"'],
    [{ vm: { serial1: '/dev/ttyS0' } }, 'must be "socket"'],
    [{ vm: { usb14: 'mapping=a' } }, 'is not a VM option'],
    [{ vm: { delete: 'scsi0' } }, 'is not a VM option'],
    [{ vm: { baloon: 0 } }, 'Did you mean "balloon"?'],
    [{ vm: { balloon: '2GiB' } }, 'a number without a unit'],
    [{ vm: { vga: 'std\nargs: x' } }, 'must be text as Proxmox writes it'],
    [{ vm: { vga: { $secret: { env: 'A' } } } }, 'must be text as Proxmox writes it'],
    [{ vm: { balloon: 8192 } }, "higher than the machine's memory of 4096 MiB"],
    [{ vm: { hotplug: 'disk,memory' } }, 'needs "numa: true"'],
    [{ vm: { machine: 'pc' }, pci: ['igpu'] }, 'Use "machine: q35"'],
    [{ firmware: 'bios', arch: 'arm64' }, 'arm64 supports only UEFI'],
  ])('refuses %j', (defaults, words) => {
    expect(problemsOf(defaults)).toEqual([expect.stringContaining(words)]);
  });

  it('merges options by key, and spells them as Proxmox does', () => {
    const defaults = { vm: { numa: 'yes', tablet: false, balloon: 0 } };
    const spec = withWorker({ vm: { balloon: null, startup: 'order=1, up=30' } }, { defaults });
    expect(spec.pools[1].entries[0].settings.vm).toEqual({
      numa: '1',
      tablet: '0',
      startup: 'order=1,up=30',
    });
  });
});

it.each([8, 9])(
  'creates UEFI VMs with options in a new pool on Proxmox VE %i',
  { tags: ['e2e'] },
  async (pve) => {
    const world = await startWorld({ pve });
    const spec = withWorker(
      { image: { template: 9000 } },
      {
        proxmox: { pool: 'clusters/home' },
        defaults: { firmware: 'uefi', vm: { numa: 1, machine: 'q35', balloon: 0 } },
      },
    );
    const targets = (await world.plan(spec)).changes.map(({ target }) => target);
    expect(targets.slice(0, 2)).toEqual(['pool/clusters', 'pool/clusters/home']);
    await expectWholeLife(world, spec, 2, async () => {
      for (const { config, pool } of [world.guest('homelab-cp-1'), world.guest(WORKER)]) {
        expect(pool).toBe('clusters/home');
        expect(config).toMatchObject({ bios: 'ovmf', numa: '1', machine: 'q35', balloon: '0' });
        expect(config.efidisk0).toMatch(/efitype=4m/);
      }
      const toBios = withWorker({ firmware: 'bios', image: { template: 9000 } });
      expect(messagesOf(await world.plan(toBios))).toEqual([
        expect.stringMatching(/was created with `firmware: uefi`.*replace the machine/),
      ]);
    });
    expect([...world.proxmox.state.pools.keys()]).toContain('clusters/home');
  },
);

it('reboots for an option only if Proxmox keeps it pending', { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  await world.apply(withWorker({}));
  const { vmid } = world.guest(WORKER);
  world.proxmox.changeGuest(vmid, { keyboard: 'de' });
  const bootId = () => world.read(WORKER, '/proc/sys/kernel/random/boot_id');
  async function change(vm) {
    const [spec, before] = [withWorker({ vm }), await bootId()];
    const plan = await world.plan(spec);
    await world.run(plan);
    expect(await world.plan(spec)).toMatchObject(NOTHING);
    expect(world.guest(WORKER).pending).toEqual({});
    const [{ reboot = 'no', details }] = plan.changes;
    return { planned: reboot, rebooted: before !== (await bootId()), details };
  }

  expect(await change({ cpuunits: 50 })).toEqual({
    planned: 'no',
    rebooted: false,
    details: [{ key: 'vm.cpuunits', to: '50' }],
  });
  world.proxmox.state.usbMappings.set('zigbee', [world.guest(WORKER).host]);
  const usb = { cpuunits: 50, usb0: 'mapping=zigbee' };
  expect(await change(usb)).toMatchObject({ planned: 'if-needed', rebooted: false });
  const noBalloon = { ...usb, balloon: 0 };
  expect(await change(noBalloon)).toMatchObject({ planned: 'if-needed', rebooted: true });
  expect(await change({ ...noBalloon, numa: 1 })).toMatchObject({ planned: 'yes', rebooted: true });

  await change({});
  const { config } = world.guest(WORKER);
  expect(['cpuunits', 'usb0', 'balloon', 'numa'].filter((key) => key in config)).toEqual([]);
  expect(config.keyboard).toBe('de');
});

it(
  'drains nothing for a value that Proxmox refuses, and resumes a pending one',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    await world.apply(withWorker({}));
    const writesBefore = world.writes().length;
    await expect(world.apply(withWorker({ vm: { keyboard: 'elvish' } }))).rejects.toThrow(
      'keyboard',
    );
    const paths = world.writes().map(({ path }) => path);
    expect(paths.slice(writesBefore).filter((path) => path.includes('/status/'))).toEqual([]);
    // The value was outside the API's schema on purpose.
    world.proxmox.violations.length = 0;
    expect(await world.plan(withWorker({}))).toMatchObject(NOTHING);

    const spec = withWorker({ vm: { numa: 1 } });
    const stop = new AbortController();
    const onEvent = () => world.guest(WORKER).pending.numa && stop.abort();
    await expect(world.apply(spec, { signal: stop.signal, onEvent })).rejects.toThrow('Cancelled');
    await world.apply(spec);
    expect(world.guest(WORKER)).toMatchObject({ config: { numa: '1' }, pending: {} });
    expect(await world.plan(spec)).toMatchObject(NOTHING);
  },
);

it('names the privileges of options and of a new pool before any change', async () => {
  const world = await startWorld();
  const privileges = privilegesFor({ major: 9 }).filter(
    (one) => !/Mapping|Pool.Allocate/.test(one),
  );
  world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges });
  const vm = { usb0: 'mapping=zigbee', startup: 'order=1' };
  expect(messagesOf(await world.plan(withWorker({ vm }, { proxmox: { pool: 'new' } })))).toEqual([
    expect.stringContaining('grant Pool.Allocate to the Proxmox user or token'),
    expect.stringContaining('Mapping.Use on /mapping/usb/zigbee'),
    expect.stringContaining('Sys.Modify on /'),
  ]);
});

it("refuses a USB or directory mapping that the machine's host lacks", async () => {
  const world = await startWorld();
  const spec = withWorker({
    count: undefined,
    hosts: ['pve2'],
    vm: { usb0: 'mapping=zigbee', virtiofs0: 'dirid=films' },
  });
  const { usbMappings, dirMappings } = world.proxmox.state;
  usbMappings.set('zigbee', ['pve1']);
  expect(messagesOf(await world.plan(spec))).toEqual([
    expect.stringContaining('is on pve2, which is not in the USB mapping "zigbee"'),
    expect.stringContaining('the directory mapping "films", which does not exist'),
  ]);
  usbMappings.set('zigbee', ['pve2']);
  dirMappings.set('films', ['pve1', 'pve2']);
  expect(messagesOf(await world.plan(spec))).toEqual([]);
});

it('spreads a count over the hosts that are listed', async () => {
  const world = await startWorld();
  const planOn = (hosts) => world.plan(withWorker({ count: 4, hosts }));
  const workers = (await planOn(['pve2', 'pve3'])).machines.filter(({ role }) => role === 'worker');
  expect(workers.map(({ host }) => host).sort()).toEqual(['pve2', 'pve2', 'pve3', 'pve3']);
  expect(messagesOf(await planOn(['pve2', 'pve9']))).toEqual([
    expect.stringContaining('There is no host "pve9"'),
  ]);
});
