import { expect, it } from 'vitest';
import { createParams, diffSettings } from '../../../../src/machines/settings/registry';
import { built, desiredMachines, observation, planFor, specFrom } from './observations';

const WORKER = 'homelab-general-1';

function k3s(worker = {}, changes = {}) {
  return specFrom('k3s-minimal', {
    version: 'v1.35.1+k3s1',
    controlPlane: { count: 1 },
    workers: { general: { count: 1, cpu: 2, memory: '4GiB', disk: 32, ...worker } },
    ...changes,
  });
}

/** The worker's changes, after `edit` has changed it behind the spec's back. */
function changesOf(before, after, edit = () => {}) {
  const machines = built(before);
  edit(machines.find(({ record }) => record.name === WORKER));
  return desiredMachines(after, machines).find(({ record }) => record.name === WORKER).changes;
}

it.each(['k3s-minimal', 'kubeadm-minimal', 'k3s-lxc', 'kubeadm-kine', 'talos-csi', 'okd'])(
  'finds no change in %s as it was built',
  (name) => {
    const spec = specFrom(name);
    const machines = desiredMachines(spec, built(spec));
    expect(machines).not.toEqual([]);
    expect(machines.flatMap(({ changes }) => changes)).toEqual([]);
  },
);

it.each([
  [{ memory: '8GiB' }, { setting: 'memory', from: 4096, to: 8192, impact: 'reboot' }],
  [{ cpu: 4 }, { setting: 'cpu', from: 2, to: 4, impact: 'reboot' }],
  [{ disk: 40 }, { setting: 'disk', from: 32, to: 40, impact: 'live' }],
  [{ tags: ['gpu'] }, { setting: 'tags', impact: 'live' }],
  [{ labels: { tier: 'web' } }, { setting: 'labelsAndTaints', impact: 'live' }],
  [{ packages: ['jq'] }, { setting: 'packages', impact: 'live' }],
  [{ cloudInit: { timezone: 'UTC' } }, { setting: 'firstBoot', impact: 'new-machines-only' }],
  [{ disk: 20 }, { from: '32GiB', to: '20GiB', impact: 'forbidden' }],
])('tells what %j costs a VM', (edit, change) => {
  expect(changesOf(k3s(), k3s(edit))).toMatchObject([{ machine: WORKER, ...change }]);
});

it('needs no reboot for the memory of a container, or of a VM that is off', () => {
  const container = changesOf(k3s({ type: 'lxc' }), k3s({ type: 'lxc', memory: '8GiB' }));
  expect(container).toMatchObject([{ setting: 'memory', impact: 'live' }]);
  const stopped = changesOf(k3s(), k3s({ memory: '8GiB' }), (worker) => (worker.running = false));
  expect(stopped).toMatchObject([{ setting: 'power' }, { setting: 'memory', impact: 'live' }]);
});

it('reboots for a change that Proxmox holds as pending', () => {
  const changes = changesOf(k3s(), k3s(), (worker) => {
    worker.runningConfig = { ...worker.config, memory: '2048' };
  });
  expect(changes).toMatchObject([{ setting: 'memory', from: 2048, impact: 'reboot' }]);
});

it('restarts the service for a new release', () => {
  expect(changesOf(k3s(), k3s({}, { version: 'v1.36.4+k3s1' }))).toMatchObject([
    { setting: 'version', from: 'v1.35.1+k3s1', to: 'v1.36.4+k3s1', impact: 'service-restart' },
  ]);
});

it("refuses a plan when the login lacks a change's privilege", () => {
  const spec = k3s({ memory: '8GiB' });
  const permissions = { has: (privilege) => privilege !== 'VM.Config.Memory' };
  const { problems } = planFor(spec, { ...observation(spec, built(k3s())), permissions });
  expect(problems.map(({ message }) => message)).toEqual([
    expect.stringContaining('lacks VM.Config.Memory'),
  ]);
});

it.each([
  [{ cloudInit: { timezone: 'UTC' } }, { severity: 'warning', code: 'new-machines-only' }],
  [{ disk: 20 }, { severity: 'error', code: 'impossible-change' }],
])('gives the problem of %j the code of its impact', (edit, problem) => {
  const spec = k3s(edit);
  expect(planFor(spec, observation(spec, built(k3s()))).problems).toMatchObject([problem]);
});

it.each([{ disk: 40 }, { labels: { tier: 'web' } }])(
  'refuses %j for a VM with more CPUs than its host',
  (edit) => {
    const spec = k3s(edit);
    const observed = observation(spec, built(k3s()));
    for (const host of observed.resources.hosts) host.cpus = 1;
    expect(planFor(spec, observed).problems).toMatchObject([
      { severity: 'error', message: expect.stringContaining('has 1 CPUs') },
    ]);
  },
);

it('warns once of a disk that cannot grow, and that was grown in Proxmox', () => {
  const machines = built(k3s());
  const worker = machines.find(({ record }) => record.name === WORKER);
  worker.record.ssh = undefined;
  worker.config.scsi0 = 'local-lvm:disk-0,size=50G';
  const spec = k3s({ disk: 40 });
  expect(planFor(spec, observation(spec, machines)).problems).toMatchObject([
    { code: 'new-machines-only' },
  ]);
});

it.each(['vm', 'lxc'])('creates a %s with the settings that the diff expects', (type) => {
  const { record, config } = built(k3s({ type })).find((one) => one.record.name === WORKER);
  const params = Object.entries(createParams(record, {})).map(([key, value]) => [
    key,
    String(value),
  ]);
  const created = { tags: config.tags, ...Object.fromEntries(params) };
  expect(diffSettings({ record, config: created }, record)).toEqual([]);
});
