// @module-tag e2e
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { IS_THOROUGH, SEED } from '../../support/mishaps';
import { addTroubles } from '../../support/troubledProxmox';
import { startWorld } from '../../support/world';

const seeds = Array.from({ length: IS_THOROUGH ? 12 : 1 }, (_, index) => SEED + index);

it.each(seeds)(
  "applies the README's spec in one run on a troubled Proxmox, seed %i",
  async (seed) => {
    const [, text] = /```yaml\r?\n(.*?)```/s.exec(readFileSync('README.md', 'utf8'));
    const { spec } = parseSpec(text);
    const world = await startWorld();
    const troubles = addTroubles(world.proxmox, { cluster: spec.name, seed });
    world.env.PROXMOX_VE_API_TOKEN = troubles.token;

    const plan = await world.plan(spec);
    await world.run(plan);
    await troubles.expectAllStruck();

    const names = ['cp-1', 'cp-2', 'cp-3', 'general-1', 'general-2'].map(
      (name) => `homelab-${name}`,
    );
    expect((await world.nodeNames(spec)).sort()).toEqual(names);
    expect(await world.status(spec)).toMatchObject({ state: 'ready', machines: { length: 5 } });
    expect(plan.machines.map(({ vmid }) => vmid)).toEqual(
      names.map((name) => world.guest(name).vmid),
    );
    for (const name of names) expect(world.guest(name).config.tags).toBe('slipway;slipway-homelab');
    expect([...world.bootIsos(), ...world.locks()]).toEqual([]);
    expect(await world.plan(spec)).toMatchObject({ changes: [], steps: [] });

    const warnings = world.events.filter(({ type }) => type === 'warning').map(({ text }) => text);
    const leftovers = [...world.proxmox.state.guests.values()].filter(({ config }) => config.lock);
    for (const { vmid } of leftovers) expect(warnings.join()).toContain(`qm destroy ${vmid}`);
  },
);
