// Kills an operation after a write to Proxmox, and runs it again.
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import { IS_THOROUGH, runCommand, SEED, seeded, tasksToEnd } from './mishaps';

/** Returns false if the command ended before write `last`. The seed shuffles concurrent writes. */
export async function killAfterWrite(world, stage, last, random) {
  let count = 0;
  let wasKilled = false;
  await runCommand(world, stage, async (write, send) => {
    await delay(random() * 4);
    const isLast = ++count === last;
    const reply = await send();
    wasKilled ||= isLast;
    return isLast ? write.kill() : reply;
  }).catch((error) => {
    if (!wasKilled) throw error;
  });
  await tasksToEnd(world);
  return wasKilled;
}

export const SWEEP_TIMEOUT = IS_THOROUGH ? 3_600_000 : 600_000;

/**
 * `prepare()` returns `{ world, spec }` and whatever else `expectDone` needs. With
 * SLIPWAY_SWEEP=all, a kill after each write is tested in a new world. Otherwise three runs share
 * one world: each resumes the previous run, and is killed after an early write that the seed picks.
 */
export async function sweepKills({ prepare, operation, deleteData, expectDone }) {
  const random = seeded(SEED);
  async function survives(writes) {
    const prepared = await prepare();
    const stage = { operation, spec: prepared.spec, deleteData };
    let kills = 0;
    try {
      while (
        kills < writes.length &&
        (await killAfterWrite(prepared.world, stage, writes[kills], random))
      )
        kills++;
      if (kills === writes.length) await runCommand(prepared.world, stage);
      await expectDone(prepared);
    } catch (error) {
      error.message = `After a kill at write ${writes.join(', then ')}, with the seed ${SEED}: ${error.message}`;
      throw error;
    }
    await prepared.world.close();
    return kills > 0;
  }

  if (!IS_THOROUGH) {
    // The first write takes the lock.
    const writes = [2, 4, 6].map((most) => 2 + Math.floor(random() * most));
    return expect(await survives(writes), 'a run was killed').toBe(true);
  }
  let write = 1;
  while (await survives([write])) write++;
  expect(write, 'the writes after which a run was killed').toBeGreaterThan(2);
}
