/** Records the digests of the configs that a run has just written. */
import type { NodeConfig } from '../../distributions/nodeConfigs';
import type { Disruption, MachineRecord } from '../../machines/record';
import type { Backends, Service } from '../../services/service';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { digestsOf } from '../model/configDigests';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import { secretKeysOf, storedRecords } from '../model/secretKeys';
import type { StepContext } from '../model/stepContext';

interface Job {
  scope: ClusterScope;
  desired: DesiredMachine;
  context: StepContext;
  activity: Activity;
}

/** A failure only stops later plans from reporting manual edits, so the run continues. */
async function readBack({ scope, desired, context, activity }: Job): Promise<NodeConfig[]> {
  const configs = scope.distribution.lifecycle?.reconfiguration?.configs;
  if (!configs || !scope.joinTarget) return [];
  const api = (): ReturnType<StepContext['api']> => context.api(scope, activity);
  try {
    return await configs.read({ node: context.node(desired, activity), api, activity });
  } catch (error) {
    throwIfCancelled(activity.signal);
    activity.log(`The node's configs could not be read back. ${messageOf(error)}`);
    return [];
  }
}

/** A joining node inherits the cluster's shared configs, with any edits and secrets in them. */
export async function afterJoin(job: Job): Promise<Partial<MachineRecord>> {
  const { scope, desired } = job;
  const own = (await readBack(job)).filter(
    ({ isShared }) => !isShared || desired === scope.joinTarget,
  );
  return {
    configs: own.length > 0 ? await digestsOf(own) : undefined,
    secretKeys: secretKeysOf(scope.cluster.spec, storedRecords(scope)),
  };
}

export async function afterUpdate(
  job: Job & { disruptions: Disruption[] },
): Promise<Partial<MachineRecord>> {
  const { desired, disruptions } = job;
  if (disruptions.includes('settings'))
    return { configs: await digestsOf(await readBack(job)), secretKeys: desired.record.secretKeys };
  if (!disruptions.includes('upgrade')) return {};
  const configs = await readBack(job);
  const isLeftAlone = configs.length > 0 && !configs.some(({ followsUpgrades }) => followsUpgrades);
  return isLeftAlone ? {} : { configs: await digestsOf(configs) };
}

export async function afterConfiguring(
  service: Service,
  backends: Backends,
): Promise<Partial<MachineRecord>> {
  const files = service.preview(backends).map(({ path, content }) => ({ name: path, content }));
  return { configs: await digestsOf(files) };
}
