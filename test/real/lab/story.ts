import { afterAll, afterEach, beforeAll, beforeEach, expect } from 'vitest';
import type { Internet } from '../../../src/simulator/internet';
import type { PowerOn } from '../guests/machine';
import { Lab } from './lab';

/**
 * Shares one lab among a file's tests. Each test continues from the state that the last one left.
 * After a failure, the remaining tests would only time out, so they fail immediately.
 */
export function storyInLab(
  powerOn: PowerOn,
  receive: (lab: Lab) => void,
  hostsReach?: Internet,
): void {
  let lab: Lab;
  let failedStep: string | undefined;

  beforeAll(async () => {
    lab = await Lab.start(powerOn, hostsReach);
    receive(lab);
  });
  beforeEach(({ task, onTestFailed }) => {
    if (failedStep) throw new Error(`Not run, since "${failedStep}" failed.`);
    onTestFailed(async () => {
      failedStep = task.name;
      await lab.saveEvidence();
    });
  });
  afterEach(() => expect(lab.simulator.violations).toEqual([]));
  afterAll(() => lab?.close());
}
