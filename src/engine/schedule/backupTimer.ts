import { describeTimers, type TimerChange } from '../diff/backupTimer';
import type { ClusterScope } from '../model/machines';
import type { Work } from '../model/plan';
import {
  bucketKeysStep,
  installTimerStep,
  onlyWarning,
  removeTimerStep,
} from '../steps/backupTimer';
import { StepGraph } from './graph';

/**
 * The bucket's keys are read before the first change. The timers are installed after the last
 * change, so that an unavailable bucket blocks nothing else.
 */
export function withTimers(work: Work, scope: ClusterScope, changes: TimerChange[]): Work {
  const [first, ...others] = changes;
  const script = scope.distribution.backupScript;
  if (!first || !script) return work;
  const reading = first.settings ? [bucketKeysStep(first.settings.s3)] : [];
  const timers = changes.map(({ desired, settings }) =>
    settings ? installTimerStep(scope, desired, { script, settings }) : removeTimerStep(desired),
  );
  const graph = new StepGraph([
    ...reading,
    ...work.steps,
    ...(scope.restore ? timers.map(onlyWarning) : timers),
  ]);
  const [readingKeys, timerKeys] = [graph.keysOf('bucket-keys'), graph.keysOf('backup-timer')];
  graph.needs(graph.keysExcept(readingKeys), readingKeys);
  // A restore finishes after the timers, because rerunning a finished restore starts a new one.
  const ending = scope.restore ? graph.keysOf('finish-restore', 'forget-lost-hosts') : [];
  graph.needs(timerKeys, graph.keysExcept([...readingKeys, ...timerKeys, ...ending]));
  graph.needs(ending, timerKeys);
  return { changes: [...work.changes, describeTimers([first, ...others])], steps: graph.steps };
}
