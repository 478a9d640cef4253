import { quietActivity } from '../../../../src/support/activity';
import { startWorld } from '../../../support/world';
import { cluster } from './helpers';

export async function built(distribution, changes = {}) {
  const world = await startWorld();
  const spec = cluster(distribution, changes);
  await world.apply(spec);
  return { world, spec };
}

export function planOf(world, operation, spec) {
  return world.withSession((session) =>
    operation.plan({ session, spec, specFolder: world.folder }, quietActivity()),
  );
}
