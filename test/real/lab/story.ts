import { afterAll, afterEach, beforeAll, beforeEach, expect } from 'vitest';
import type { Internet } from '../../../src/simulator/internet';
import type { PowerOn } from '../guests/machine';
import { Lab } from './lab';

/**
 * Gives the tests of a file one lab, in which each goes on where the last one ended.
 * After a failure the rest would only wait for their deadlines, so they fail at once.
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
