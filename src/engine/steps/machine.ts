/** The life of one machine, as a list of steps. */
import { serviceFor } from '../../services/registry';
import { listInWords } from '../../support/format';
import {
  guestLabel,
  holdsSecrets,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
} from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import { ejectStep, configureCloneStep } from './bootMedia';
import { isSpent } from './bootstrap';
import { creation } from './create';
import { bootStep, configureStep, keysStep, leaseStep, startStep } from './guest';
import { joinStep, readyStep } from './node';
import { attachConfigDriveStep } from './configDrive';
import { configureServiceStep } from './services';
import { pendingUpdates, UPDATE_WORDS, type Update } from './updates';

function stepsFor(scope: ClusterScope, desired: DesiredMachine, updates: Update[]): Step[] {
  const needs = (...reasons: Update[]): boolean =>
    reasons.some((reason) => updates.includes(reason));
  const boots = needs('finish', 'start');
  const isClone = Boolean(
    desired.existing ? desired.existing.record.clone : desired.placement.clone,
  );
  const service = serviceFor(desired.machine.role);
  const isNode = !service && desired.machine.role !== 'bootstrap';
  const steps = [
    isClone && configureCloneStep(scope, desired),
    needs('finish', 'tags', 'startOnBoot') && configureStep(desired),
    holdsSecrets(desired) &&
      stageOf(desired) === 'created' &&
      attachConfigDriveStep(scope, desired),
    boots && startStep(desired),
    boots && !desired.record.address && leaseStep(desired),
    boots && bootStep(scope, desired),
    needs('finish') && desired.system.type === 'vm' && ejectStep(desired),
    needs('keys') && keysStep(scope, desired),
    service && (boots || needs('service')) && configureServiceStep(scope, desired, service),
    isNode && stageOf(desired) === 'created' && joinStep(scope, desired),
    isNode && boots && readyStep(scope, desired),
  ];
  return steps.flatMap((step) => step || []);
}

export function machineWork(scope: ClusterScope, desired: DesiredMachine): Work {
  if (!desired.existing) {
    return combine([
      creation(scope, desired),
      { changes: [], steps: stepsFor(scope, desired, ['finish']) },
    ]);
  }
  const updates = isSpent(scope, desired) ? [] : pendingUpdates(desired);
  if (updates.length === 0) return { changes: [], steps: [] };
  const { record, ref } = desired.existing;
  const summary = `${guestLabel(record)} on ${ref.host}: ${listInWords(updates.map((update) => UPDATE_WORDS[update]))}`;
  const effect = updates.includes('finish') || updates.includes('start') ? undefined : 'live';
  return {
    changes: [{ action: 'update', target: desired.machine.name, summary, effect }],
    steps: stepsFor(scope, desired, updates),
  };
}
