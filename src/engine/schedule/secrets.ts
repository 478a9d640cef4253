/** Adds to a plan the steps that read, deliver and record secrets. */
import { hasSecret } from '../../spec/cloudInitSecrets';
import type { ClusterSpec } from '../../spec/model';
import { disruptionsOf, mutableChanges } from '../model/changes';
import { secretsGivenTo, hasUse, type SecretUse } from '../model/givenSecrets';
import {
  joinsAtBoot,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
  type MatchedMachine,
} from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import { embeddedSecrets } from '../model/secrets';
import type { StepKind } from '../model/stepKey';
import { datastorePasswordWork } from '../steps/datastorePassword';
import {
  digestsOf,
  lateCloudInitStep,
  readSecretsStep,
  recordBegun,
  recordSecretsStep,
  type Delivery,
} from '../steps/secrets';
import { machineKey } from '../steps/stepOf';
import { StepGraph } from './graph';

/** The steps that generate a node's config. */
const REVEALING: StepKind[] = ['installer', 'attach-config-drive', 'join', 'update-node'];
/** The steps that change a setting of an existing machine. */
const CHANGING: StepKind[] = ['update-system', 'update-node'];

function usesInRun(desired: MatchedMachine): SecretUse[] {
  const changed = mutableChanges(desired).map(({ setting }): string => setting);
  const uses = (['password', 'registryLogins'] as const).filter((use) => changed.includes(use));
  if (stageOf(desired) === 'created' && !joinsAtBoot(desired))
    return [...uses, 'joining', 'distribution', 'datastore', 'server'];
  return disruptionsOf(desired).includes('settings') ? [...uses, 'distribution'] : uses;
}

function deliveryTo({ cluster, distribution }: ClusterScope, desired: DesiredMachine): Delivery {
  const all = secretsGivenTo(cluster.spec, distribution, desired.machine);
  const recorded = Object.keys(desired.existing?.record.digests.secrets ?? {});
  const uses = (desired.existing ? usesInRun(desired) : all.map(({ use }) => use)).filter(
    (use) => all.some((one) => one.use === use) || recorded.some((key) => hasUse(key, use)),
  );
  return { desired, uses, secrets: all.filter(({ use }) => uses.includes(use)) };
}

function preceded(step: Step, first: Step['run']): Step {
  return {
    ...step,
    async run(context, activity) {
      await first(context, activity);
      await step.run(context, activity);
    },
  };
}

/** A new machine's secret digests are recorded by the call that creates it. */
function withDigests(step: Step, delivery: Delivery): Step {
  const { desired, secrets } = delivery;
  if (step.key.kind === 'create') {
    return preceded({ ...step, secrets }, async (context, activity) => {
      desired.record.digests.secrets = await digestsOf(secrets, context, activity);
    });
  }
  if (!desired.existing || !CHANGING.includes(step.key.kind)) return step;
  return preceded(step, (context, activity) => recordBegun(delivery, context, activity));
}

/** The password changes after the checks, and before every step that needs a working API. */
function orderDatastorePassword(graph: StepGraph, { restore }: ClusterScope): void {
  const changing = graph.keysOf('update-datastore');
  if (changing.length === 0) return;
  const checks = graph.keysOf('logins', 'tool', 'check-configs', 'read-backup');
  // In a restore the control planes keep the old password until they are reset.
  const earlier = [...checks, ...(restore ? graph.keysOf('backup') : [])];
  const first = graph.withPrerequisites(earlier);
  graph.oneAtATime(changing);
  graph.after(changing, first);
  graph.after(graph.keysExcept([...changing, ...first]), changing);
}

export function withSecrets(work: Work, scope: ClusterScope): Work {
  const { spec } = scope.cluster;
  const withStep = (kind: StepKind): DesiredMachine[] => {
    const names = new Set(work.steps.flatMap(({ key }) => (key.kind === kind ? [key.target] : [])));
    return scope.desiredMachines.filter(({ machine }) => names.has(machine.name));
  };
  const deliveries = [...new Set((['create', 'boot', ...CHANGING] as const).flatMap(withStep))]
    .map((desired) => deliveryTo(scope, desired))
    .filter(({ uses }) => uses.length > 0);
  const byMachine = new Map(deliveries.map((one) => [one.desired.machine.name, one]));
  const firstBoots = withStep('eject').filter(({ machine }) =>
    hasSecret(machine.entry.settings.cloudInit),
  );
  const ownSecrets = scope.distribution.secrets?.inSpec?.(spec);
  const revealed = [...embeddedSecrets(spec), ...(ownSecrets ? [ownSecrets] : [])];

  const steps = work.steps.map((step) => {
    const delivery = byMachine.get(step.machine ?? '');
    const secrets = [...(step.secrets ?? []), ...revealed];
    const reading = REVEALING.includes(step.key.kind) ? { ...step, secrets } : step;
    return delivery ? withDigests(reading, delivery) : reading;
  });
  const recording = deliveries.filter(({ desired }) => desired.existing);
  const datastore = datastorePasswordWork(scope);
  const graph = new StepGraph([
    ...datastore.steps,
    ...steps,
    ...firstBoots.map((desired) => lateCloudInitStep(scope, desired)),
    ...recording.map(recordSecretsStep),
  ]);

  orderDatastorePassword(graph, scope);
  for (const desired of firstBoots) {
    const waiting = (['eject', 'join'] as const).map((kind) => machineKey(kind, desired));
    graph.needs(waiting, [machineKey('late-cloud-init', desired)]);
  }
  for (const { desired } of recording) {
    const delivering = [
      'boot',
      'join',
      'configure-service',
      'update-system',
      'update-node',
    ] as const;
    const earlier = delivering.map((kind) => machineKey(kind, desired));
    graph.after([machineKey('record-secrets', desired)], earlier);
  }
  return { changes: combine([datastore, work]).changes, steps: graph.steps };
}

/** Reads secrets first, so that an unreadable secret stops the run before its first change. */
export function afterReadingSecrets(spec: ClusterSpec, steps: Step[]): Step[] {
  const secrets = steps.flatMap((step) => step.secrets ?? []);
  if (secrets.length === 0) return steps;
  const reading = readSecretsStep(spec, secrets);
  const graph = new StepGraph([reading, ...steps]);
  graph.needs(graph.keysExcept([reading.key]), [reading.key]);
  return graph.steps;
}
