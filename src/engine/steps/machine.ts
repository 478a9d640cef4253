/** The steps that create, boot and join one machine. */
import { serviceFor } from '../../services/registry';
import { describeSetup } from '../diff/describe';
import { hasChange, type MutableSetting } from '../model/changes';
import { holdsSecrets, stageOf, type ClusterScope, type DesiredMachine } from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import { ejectStep, configureCloneStep } from './bootMedia';
import { isSpent } from './bootstrap';
import { attachConfigDriveStep } from './configDrive';
import { creation } from './create';
import { bootStep, configureStep, keysStep, leaseStep, startStep } from './guest';
import { copyKeysStep, takesClusterKeys } from './keys';
import { joinStep, readyStep } from './node';
import { configureServiceStep } from './services';

function stepsFor(scope: ClusterScope, desired: DesiredMachine): Step[] {
  const needs = (...settings: MutableSetting[]): boolean =>
    desired.existing ? hasChange(desired, ...settings) : settings.includes('stage');
  const boots = needs('stage', 'power');
  const isClone = Boolean(
    desired.existing ? desired.existing.record.clone : desired.placement.clone,
  );
  const service = serviceFor(desired.machine.role);
  const isNode = !service && desired.machine.role !== 'bootstrap';
  const steps = [
    isClone && configureCloneStep(scope, desired),
    needs('stage', 'tags', 'startOnBoot') && configureStep(desired),
    holdsSecrets(desired) &&
      stageOf(desired) === 'created' &&
      attachConfigDriveStep(scope, desired),
    boots && startStep(scope, desired),
    boots && !desired.record.address && leaseStep(desired),
    boots && bootStep(scope, desired),
    needs('stage') && desired.system.type === 'vm' && ejectStep(desired),
    needs('sshKeys') && keysStep(scope, desired),
    needs('stage') && takesClusterKeys(scope, desired) && copyKeysStep(desired),
    service && (boots || needs('backends')) && configureServiceStep(scope, desired, service),
    isNode && stageOf(desired) === 'created' && joinStep(scope, desired),
    isNode && boots && readyStep(scope, desired),
  ];
  return steps.flatMap((step) => step || []);
}

export function machineWork(scope: ClusterScope, desired: DesiredMachine): Work {
  if (!desired.existing) {
    return combine([creation(scope, desired), { changes: [], steps: stepsFor(scope, desired) }]);
  }
  const changes = isSpent(scope, desired) ? [] : describeSetup(desired);
  return { changes, steps: changes.length > 0 ? stepsFor(scope, desired) : [] };
}
