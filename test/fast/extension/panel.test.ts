import { expect, test } from 'vitest';
import { refusedPlan } from '../../../src/engine/model/plan';
import { pageHtml } from '../../../src/extension/panel/page';
import { messageFor } from '../../../src/extension/panel/view';
import { ClusterJob } from '../../../src/extension/runs/clusterJob';
import { ClusterRun } from '../../../src/extension/runs/clusterRun';
import { apply } from '../../../src/operations/apply';
import { destroy } from '../../../src/operations/destroy';
import { listResources } from '../../../src/proxmox/cluster';
import { GIB } from '../../../src/support/format';
import { smallCluster, startWorld } from '../../support/world';

async function jobOn(world, spec, operation = apply) {
  const plan = await (operation === destroy ? world.planDestroy(spec) : world.plan(spec));
  const resources = await world.withSession(({ client }) => listResources(client));
  const target = { connection: { id: '1', name: 'rack' }, file: { spec } };
  return new ClusterJob({ operation, target, plan, errors: [], warnings: [], resources });
}

function run(world, job) {
  job.update({ run: new ClusterRun(job.proposal.plan) });
  return job.state.run.follow((options) => world.run(job.proposal.plan, options));
}

const viewOf = (job) => messageFor(job, []).view;
const growth = ({ memory }) => memory.after - memory.before;
const marks = (job) => viewOf(job).plan.hosts.flatMap((host) => host.machines.map((m) => m.action));

test(
  'the view follows a cluster from its plan, through a failure, to its end',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const first = await jobOn(world, smallCluster());
    for (const host of viewOf(first).plan.hosts) {
      expect(growth(host)).toBe(host.machines.length * 4 * GIB);
    }
    expect(marks(first)).toEqual(['create', 'create']);
    expect(first.isApprovedBy({ planId: first.id, typedName: '' })).toBe(true);
    expect(first.isApprovedBy({ planId: first.id - 1, typedName: '' })).toBe(false);

    const effect = { kind: 'fail-task', message: 'out of memory' };
    world.proxmox.addFault({ method: 'POST', path: /\/status\/start$/, effect });
    await expect(run(world, first)).rejects.toThrow('out of memory');
    const { stage, run: failed } = viewOf(first);
    expect(stage).toBe('stopped');
    expect(first.isApprovedBy({ planId: first.id, typedName: '' })).toBe(false);
    expect(failed.failures).toMatchObject([{ step: 'Start the machine', guest: undefined }]);
    expect(failed.failures[0].evidence).toContain('out of memory');
    expect(failed.lanes.filter(({ guest }) => guest)).toHaveLength(1);
    const stepId = `start:${failed.failures[0].machine}`;
    expect(messageFor(first, [stepId]).logs).toEqual({
      [stepId]: expect.stringContaining('out of memory'),
    });

    const rest = await jobOn(world, smallCluster());
    const grown = smallCluster({ workers: { general: { count: 2 } } });
    expect(first.isFinishedBy(rest)).toBe(true);
    expect(first.isSameAs(rest)).toBe(false);
    expect(first.isFinishedBy(await jobOn(world, grown))).toBe(false);
    await run(world, rest);
    expect(rest.stage).toBe('done');
    expect(marks(await jobOn(world, grown)).sort()).toEqual(['create', 'keep', 'keep']);

    const end = await jobOn(world, smallCluster(), destroy);
    expect(marks(end)).toEqual(['delete', 'delete']);
    expect(Math.max(...viewOf(end).plan.hosts.map(growth))).toBe(0);
    expect(end.isApprovedBy({ planId: end.id, typedName: 'yes' })).toBe(false);
    expect(end.isApprovedBy({ planId: end.id, typedName: ' homelab ' })).toBe(true);
    expect(end.isFinishedBy(await jobOn(world, smallCluster(), destroy))).toBe(false);
  },
);

test("a failure's known cause and the machine's logs are shown apart", async () => {
  const world = await startWorld();
  const stderr = 'write: No space left on device';
  const command = /systemctl .*start/;
  world.guests.failCommand({ machine: 'homelab-cp-1', command, stderr, times: 'always' });
  const job = await jobOn(world, smallCluster({ workers: undefined }));
  await expect(run(world, job)).rejects.toThrow();
  const [failure] = viewOf(job).run.failures;
  expect(failure.likelyCause).toMatch(/disk of homelab-cp-1 is full/);
  expect(failure.cause).not.toContain('Likely');
  expect(failure.evidence).toContain(stderr);
  expect(failure.evidence).not.toContain('---');
  expect(failure.moreLogs).toContainEqual({
    title: expect.stringMatching(/cloud-init/),
    text: expect.stringMatching(/\S/),
  });
});

test('a result names its spec and the version of Kubernetes, and its claim expires', () => {
  const file = { spec: smallCluster(), path: 'lab.slipway.yaml', isUnsaved: true };
  const plan = refusedPlan('homelab', []);
  const target = { connection: { name: 'rack' }, file };
  const lists = { errors: [], warnings: [], resources: { hosts: [] } };
  const job = new ClusterJob({ operation: apply, target, plan, ...lists });
  const machines = [{ version: 'v1.35.0' }, { version: 'v1.35.0' }, {}];
  job.update({ health: { state: 'ready', distribution: 'talos', version: 'v1.12.6', machines } });
  expect(viewOf(job)).toMatchObject({
    spec: { path: 'lab.slipway.yaml', isUnsaved: true },
    kubernetesVersion: 'v1.35.0',
    operation: { outcome: { detail: 'No changes: the cluster matches the spec.' } },
  });
  job.update({ isOutdated: true });
  expect(viewOf(job).operation.outcome.detail).toMatch(/^Plan again/);
});

test('the page may run only its own script', () => {
  const sources = { script: 'own/panel.js', style: 'own/panel.css', origin: 'own' };
  const html = pageHtml(sources);
  const [, nonce] = /<script nonce="([^"]+)"/.exec(html);
  expect(html).toContain(`"default-src 'none'; script-src 'nonce-${nonce}'; style-src own;`);
  expect(pageHtml(sources)).not.toContain(nonce);
});
