// @module-tag e2e
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runDoctor } from '../../../src/operations/doctor/doctor';
import { planStop } from '../../../src/operations/power/plan';
import { previewCluster } from '../../../src/operations/preview/preview';
import { SpecText } from '../../../src/extension/language/text/specText';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import { exampleText, messagesOf, smallCluster, startWorld } from '../../support/world';

const CP = 'homelab-cp-1';

function single(changes = {}) {
  return smallCluster({ workers: undefined, ...changes });
}

function withMtu(mtu) {
  return smallCluster({
    network: { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1', mtu },
  });
}

function setInterfaces(world, interfaces) {
  for (const host of world.proxmox.state.hosts.values()) host.interfaces = interfaces;
}

/** The plan and the editor must agree. */
async function errorsOf(world, spec) {
  const errors = messagesOf(await world.plan(spec));
  const preview = await world.withSession(({ client }) => previewCluster(client, spec));
  expect(messagesOf(preview)).toEqual(errors);
  return errors;
}

describe("an MTU above the bridge's", () => {
  it('is an error, whether the bridge has an MTU of its own, of its port, or none', async () => {
    const world = await startWorld();
    expect(await errorsOf(world, withMtu(9000))).toEqual([
      expect.stringContaining('vmbr0 on pve1 has an MTU of 1500'),
    ]);
    setInterfaces(world, { eno1: { mtu: 9000 }, vmbr0: { mtu: 8000 } });
    expect(await errorsOf(world, withMtu(9000))).toEqual([expect.stringContaining('MTU of 8000')]);
    setInterfaces(world, { eno1: { mtu: 9000 } });
    expect(await errorsOf(world, withMtu(9000))).toEqual([]);
  });

  it('is repaired by correcting the spec, when machines were created with it and never started', async () => {
    const world = await startWorld();
    setInterfaces(world, { vmbr0: { mtu: 9000 } });
    const plan = await world.plan(withMtu(9000));
    setInterfaces(world, {});
    await expect(world.run(plan)).rejects.toThrow('bigger than the bridge MTU');
    expect(await errorsOf(world, withMtu(9000))).toContainEqual(
      expect.stringContaining('MTU of 1500'),
    );

    await world.apply(withMtu(undefined));
    expect(world.guest(CP).config.net0).not.toContain('mtu');
    expect((await world.status(withMtu(undefined))).state).toBe('ready');
    expect(await world.plan(withMtu(undefined))).toMatchObject({ problems: [], changes: [] });
  });
});

it('refuses every change while Proxmox has no quorum, and doctor fails', async () => {
  const world = await startWorld();
  const spec = single();
  await world.apply(spec);
  world.proxmox.setQuorum(false);
  const refusal = [expect.stringContaining('Proxmox has no quorum')];

  expect(await errorsOf(world, smallCluster())).toEqual(refusal);
  const stop = await world.withSession((session) => planStop(session, spec, quietActivity()));
  for (const plan of [stop, await world.planDestroy(spec)]) {
    expect(messagesOf(plan)).toEqual(refusal);
    expect(plan.steps).toEqual([]);
  }
  expect((await world.plan(spec)).problems).toMatchObject([{ severity: 'warning' }]);

  const report = await world.withSession((session) => runDoctor(session, quietActivity()));
  expect(report.ok).toBe(false);
  expect(report.findings.filter(({ verdict }) => verdict === 'failed')).toMatchObject([
    { check: 'Quorum' },
  ]);
});

it('refuses a CPU type that Proxmox lacks, for new machines and for those that exist', async () => {
  const world = await startWorld();
  const withCpu = (cpuType) => single({ defaults: { cpuType } });
  const refusal = ['Proxmox has no CPU type "x86-64-v2-AS". Did you mean "x86-64-v2-AES"?'];
  expect(await errorsOf(world, withCpu('x86-64-v2-AS'))).toEqual(refusal);
  await world.apply(single());
  expect(await errorsOf(world, withCpu('x86-64-v2-AS'))).toEqual(refusal);

  expect(await errorsOf(world, withCpu('custom-lab'))).toHaveLength(1);
  world.proxmox.state.customCpuModels.push('lab');
  expect(await errorsOf(world, withCpu('custom-lab'))).toEqual([]);
});

describe('offline checks', () => {
  const packed = { url: 'https://example.com/a.qcow2.xz', checksum: `sha256:${'ab'.repeat(32)}` };

  it.each([
    [{ defaults: { image: packed } }, 'cannot decompress', true],
    [{ addons: { manifests: ['missing.yaml'] } }, 'missing.yaml', false],
  ])('are the same in validate and in a plan: %j', async (changes, words, isInEditor) => {
    const world = await startWorld();
    const text = exampleText('k3s-minimal', changes);
    const path = join(world.folder, 'a.slipway.yaml');
    writeFileSync(path, text);

    const errors = messagesOf(await world.plan(smallCluster(changes)));
    expect(errors).toEqual([expect.stringContaining(words)]);
    const validated = await runCli(['validate', path, '--json']);
    expect(validated.status).toBe(1);
    expect(messagesOf(validated.json())).toEqual(errors);
    expect(messagesOf(new SpecText(text))).toEqual(isInEditor ? errors : []);
  });
});
