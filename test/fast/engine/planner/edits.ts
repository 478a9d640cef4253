// Random edits of a spec, and random troubles of the cluster that it meets.
import fc from 'fast-check';
import { distributionCalled } from '../../../../src/distributions/registry';
import { built, observation, specFrom } from './observations';

const RELEASES = {
  k3s: ['v1.35.1+k3s1', 'v1.36.4+k3s1'],
  kubeadm: ['v1.33.5', 'v1.34.3'],
  talos: ['v1.12.6', 'v1.13.9'],
  okd: ['5.0.0-okd-scos.5', '5.0.0-okd-scos.6'],
};

export const DISTRIBUTIONS = Object.keys(RELEASES);

const TROUBLES = {
  stopped: (machine) => [{ ...machine, running: false }],
  replaced: (machine) => [{ ...machine, isReplaced: true }],
  deleted: () => [],
  unregistered: (machine) => [{ ...machine, node: null }],
  unjoined: (machine) => withRecord(machine, { stage: 'created' }),
  unready: (machine) => withRecord(machine, { stage: 'joined' }),
  cordoned: (machine) => withRecord(machine, { unfinished: ['cordon'] }),
  halfRebooted: (machine) => withRecord(machine, { unfinished: ['cordon', 'reboot'] }),
  leaving: (machine) => withRecord({ ...machine, isReplaced: true }, { leaving: true }),
};

function withRecord(machine, fields) {
  return [{ ...machine, record: { ...machine.record, ...fields } }];
}

const sometimes = fc.constantFrom(false, false, true);
const size = fc.record({
  controlPlanes: fc.constantFrom(1, 2, 3, 3, 4),
  workers: fc.integer({ min: 1, max: 3 }),
  balancers: fc.integer({ min: 1, max: 2 }),
});

export const edits = fc.record({
  before: size,
  after: fc.option(size, { freq: 3 }),
  isNew: fc.constantFrom(false, false, false, false, true),
  hasBalancers: fc.boolean(),
  hasDhcp: sometimes,
  addsCpus: sometimes,
  growsDisks: sometimes,
  upgrades: sometimes,
  reconfigures: sometimes,
  addsChart: sometimes,
  lacksTools: sometimes,
  troubles: fc.array(fc.tuple(fc.nat(9), fc.constantFrom(...Object.keys(TROUBLES))), {
    maxLength: 2,
  }),
});

function specOf(distribution, edit, { controlPlanes, workers, balancers }, edited) {
  const isOkd = distribution === 'okd';
  const addresses = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
  const hasBalancers = edit.hasBalancers || isOkd;
  return specFrom('k3s-minimal', {
    distribution,
    version: RELEASES[distribution][edited.upgrades ? 1 : 0],
    network: isOkd
      ? { ...addresses, domain: 'example.com', dns: ['192.0.2.53'], dhcp: edit.hasDhcp }
      : edit.hasDhcp
        ? { dhcp: true }
        : addresses,
    api: {
      address: '192.0.2.49',
      hostname: edited.reconfigures && !isOkd ? 'api.example.com' : undefined,
      haproxy: hasBalancers ? { count: balancers } : undefined,
    },
    defaults: {
      cpu: edited.addsCpus ? 6 : 4,
      memory: '16GiB',
      disk: edited.growsDisks ? 140 : 120,
    },
    controlPlane: { count: isOkd ? 3 : controlPlanes },
    workers: { general: { count: workers } },
  });
}

/** The edited spec, and what the planner would observe. */
export function scenario(distribution, edit) {
  let machines = edit.isNew ? [] : built(specOf(distribution, edit, edit.before, {}));
  for (const [index, trouble] of edit.troubles) {
    const victim = machines[index % machines.length];
    machines = machines.flatMap((one) => (one === victim ? TROUBLES[trouble](one) : one));
  }
  const spec = specOf(distribution, edit, edit.after ?? edit.before, edit);
  const observed = observation(spec, machines);
  if (edit.addsChart)
    observed.addons.wanted.push({ name: 'shop', phase: 'workload', digest: '1', tools: [] });
  if (edit.lacksTools) {
    const needs = distributionCalled(distribution).tools?.({ spec, version: observed.version });
    observed.addons.downloads = (needs ?? []).map((need) => ({ need, summary: need.name }));
  }
  return { spec, observed };
}
