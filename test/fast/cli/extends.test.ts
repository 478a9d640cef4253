// @module-tag e2e
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '../../support/cli';
import { examplePath, startWorld } from '../../support/world';
import { BASE, SPEC, specFiles } from '../spec/specFiles';
import { complete } from '../spec/specs';

it("puts Proxmox's objections into the base that has them, in words and as JSON", async () => {
  const { env } = await startWorld();
  const { folder } = specFiles({
    [BASE]: complete('defaults:\n  storage: fast'),
    [`envs/${SPEC}`]: `extends: ../${BASE}\nname: staging`,
  });
  const [base, spec] = [join(folder, BASE), join(folder, 'envs', SPEC)];
  const result = await runCli(['plan', spec, '--json'], env);
  expect(result.json().problems[0]).toMatchObject({ code: 'storage', file: base, line: 2 });
  expect(result.stderr).toContain(`${base}:2:12: error`);
});

it('plans no change once a spec has moved into a base', async () => {
  const { env } = await startWorld();
  const whole = complete('addons: { manifests: ./web.yaml }\ndefaults: { cpu: 4, tags: a }');
  const { folder } = specFiles({
    'web.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: { name: web }',
    'whole.slipway.yaml': whole,
    [`common/${BASE}`]: whole.replace('./web', '../web').replace('cpu: 4', 'cpu: 8'),
    [SPEC]: `extends: common/${BASE}\ndefaults: { cpu: 4 }`,
  });
  const applied = await runCli(['apply', join(folder, 'whole.slipway.yaml'), '--yes'], env);
  expect(applied).toMatchObject({ status: 0 });
  const planned = await runCli(['plan', join(folder, SPEC), '--json'], env);
  expect(planned.json()).toMatchObject({ problems: [], changes: [] });
});

it.each([8, 9])('applies and destroys the staging example on Proxmox VE %i', async (pve) => {
  const world = await startWorld({ pve });
  const before = world.snapshot();
  const slipway = (command, ...flags) =>
    runCli([command, examplePath('environments/k3s-staging'), ...flags], world.env);
  expect(await slipway('apply', '--yes')).toMatchObject({ status: 0 });
  expect(world.guest('staging-edge-1').config.net0).toContain('tag=30');
  expect((await slipway('plan', '--json')).json()).toMatchObject({ problems: [], changes: [] });
  expect(await slipway('destroy', '--yes')).toMatchObject({ status: 0 });
  expect(world.snapshot()).toEqual(before);
});
