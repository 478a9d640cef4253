import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { restore } from '../../../src/operations/restore';
import { planOf } from '../engine/dayTwo/maintenanceHelpers';
import { CLUSTERS, fixture, FOLDER, worldFor } from './fixtures';

const archiveOf = (name) => join(FOLDER, `${name}.tar.gz`);

// These archives hold no private key of a CA, but for Talos's. They were created on the simulator.
it.each(CLUSTERS.filter((name) => existsSync(archiveOf(name))))(
  "the release's archive of %s restores onto new machines",
  { tags: ['slow'], timeout: 300_000 },
  async (name) => {
    const { world, spec } = await worldFor(fixture(name));
    await world.run(await planOf(world, restore({ source: archiveOf(name) }), spec));
    const { state, machines } = await world.status(spec);
    expect(state).toBe('ready');
    expect((await world.plan(spec)).changes).toEqual([]);
    // That release did not encrypt Secrets, and all of k3s's servers must agree with the data.
    const { features = [] } = world.record(machines[0].name).cluster;
    expect(features).not.toContain('secrets-encryption');
  },
);
