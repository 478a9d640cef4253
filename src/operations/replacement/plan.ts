/**
 * Several machines are replaced in batches. Each batch is a separate apply that is planned just
 * before it runs, because it joins through control planes that an earlier batch may have replaced.
 */
import { distributionCalled } from '../../distributions/registry';
import { describeUnverified } from '../../engine/checks/visibility';
import { assignTo } from '../../engine/model/assignment';
import { isJoinedControlPlane } from '../../engine/model/controlPlane';
import type { ObservedMachine } from '../../engine/model/machines';
import { refusedPlan, type Plan, type PlannedMachine, type Step } from '../../engine/model/plan';
import { startDiscovery } from '../../engine/observe/clusterState';
import { inspectEditedMachines } from '../../engine/observe/firstBootSettings';
import { error, hasErrors, withoutRepeats } from '../../engine/problems';
import { StalePlanError } from '../../engine/run/snapshot';
import { inSequence } from '../../engine/schedule/graph';
import { editOwned } from '../../machines/owned';
import { identityOf } from '../../spec/identity';
import type { Problem } from '../../spec/model';
import { inBatches } from '../../spec/rollout';
import type { Activity } from '../../support/activity';
import { uniqueBy } from '../../support/collections';
import { listInWords } from '../../support/format';
import { planCluster } from '../apply';
import type { OperationTarget } from '../operation';
import { replacedIn } from '../planText';
import { runAsStep } from '../run';
import type { Choice } from './choice';

function namesOf(machines: ObservedMachine[]): string[] {
  return machines.map(({ record }) => record.name);
}

interface Batch {
  machines: ObservedMachine[];
  later: ObservedMachine[];
  /** An earlier batch took the backup, which covers all control-plane nodes. */
  isBackedUp?: boolean;
}

function planBatch(
  { session, spec, specFolder }: OperationTarget,
  { machines, later, isBackedUp }: Batch,
  activity: Activity,
): Promise<Plan> {
  const options = {
    replace: namesOf(machines),
    replacedLater: namesOf(later),
    backedUpFor: isBackedUp ? namesOf(machines) : [],
  };
  return planCluster(session, spec, activity, specFolder, options);
}

/** The user's consent covers only the deletions that the approved plan listed. */
function requireApproved(plan: Plan, approved: Plan): void {
  const deletedIn = ({ machines }: Plan): string[] =>
    machines.filter(({ action }) => action === 'delete').map(({ name }) => name);
  const faults = [
    ...plan.problems.filter(({ severity }) => severity === 'error').map(({ message }) => message),
    ...deletedIn(plan)
      .filter((name) => !deletedIn(approved).includes(name))
      .map((name) => `${name} would also be deleted.`),
    ...(plan.dataLoss ?? [])
      .filter(({ name }) => !approved.dataLoss?.some((loss) => loss.name === name))
      .map(({ machine, summary }) => `${machine}: ${summary}`),
  ];
  if (faults.length === 0) return;
  throw new StalePlanError(
    `${plan.cluster} has changed since the plan was created, so Slipway stopped replacing machines.`,
    {
      evidence: faults.join('\n'),
      hint: 'Run the same command again to plan the remaining replacements.',
    },
  );
}

function batchStep(target: OperationTarget, batch: Batch, approved: Plan): Step {
  const names = namesOf(batch.machines);
  const titles = ['Finish an earlier replacement', 'Replace it'];
  return {
    key: { kind: 'replace', target: names.join(',') },
    title: titles[names.length] ?? `Replace ${listInWords(names)}`,
    machine: names.length === 1 ? names[0] : undefined,
    async run({ session }, activity) {
      const plan = await planBatch({ ...target, session }, batch, activity);
      requireApproved(plan, approved);
      await runAsStep(session, plan, target.specFolder, activity);
    },
  };
}

function markStep(machines: ObservedMachine[]): Step {
  return {
    key: { kind: 'mark-replacements' },
    title: 'Record which machines are to be replaced',
    async run({ session }, { signal }) {
      for (const machine of machines)
        await editOwned(
          session.client,
          machine,
          () => ({ record: { awaitsReplacement: true } }),
          signal,
        );
    },
  };
}

/** Each part repeats the spec's other changes, and reports other parts' machines as outdated. */
function merge(first: Plan, parts: Plan[], replaced: string[]): Plan {
  const machines = parts.flatMap((part) => part.machines);
  const isSuperseded = ({ name, action }: PlannedMachine): boolean =>
    replaced.includes(name) && (action === 'keep' || action === 'update');
  const isInEvery = (problem: Problem): boolean =>
    parts.every(({ problems }) => problems.some(({ message }) => message === problem.message));
  const changes = parts.flatMap((part) => part.changes);
  return {
    ...first,
    machines: uniqueBy(
      machines.filter((machine) => !isSuperseded(machine)),
      ({ name, action }) => `${name} ${action}`,
    ),
    changes: uniqueBy(changes, ({ target, action, effect }) => `${target} ${action} ${effect}`),
    problems: withoutRepeats(parts.flatMap((part) => part.problems)).filter(
      (one) => one.code !== 'new-machines-only' || isInEvery(one),
    ),
    dataLoss: uniqueBy(
      parts.flatMap(({ dataLoss = [] }) => dataLoss),
      ({ name }) => name,
    ),
    notes: [...new Set(parts.flatMap(({ notes }) => notes))],
    cleanup: [],
  };
}

async function planBatches(
  target: OperationTarget,
  { machines, needsMarks, isResumed, isBackedUp }: Choice,
  activity: Activity,
): Promise<Plan> {
  const batches = inBatches(target.spec, machines, ({ record }) => record.role);
  if (isResumed) batches.unshift([]);
  if (batches.length <= 1 && !(needsMarks && machines.length > 1))
    return planBatch(target, { machines, later: [], isBackedUp }, activity);

  // Workers do not depend on each other, so one plan checks them all.
  const workers = machines.filter(({ record }) => record.role === 'worker');
  const groups = [...machines.filter((one) => !workers.includes(one)).map((one) => [one]), workers];
  const parts: Plan[] = [];
  for (const group of groups.filter(({ length }) => length > 0))
    parts.push(await planBatch(target, { machines: group, later: workers, isBackedUp }, activity));
  const [first] = parts;
  const problems = parts.flatMap((part) => part.problems);
  if (!first || hasErrors(problems)) return refusedPlan(target.spec.name, problems);

  const whole = merge(first, parts, namesOf(machines));
  const steps = batches.map((machines, index) => {
    const later = batches.slice(index + 1).flat();
    const followsBackup = batches.slice(0, index).flat().some(isJoinedControlPlane);
    return batchStep(target, { machines, later, isBackedUp: isBackedUp || followsBackup }, whole);
  });
  return { ...whole, steps: inSequence([...(needsMarks ? [markStep(machines)] : []), ...steps]) };
}

/** Changes nothing. */
export async function planReplacement(
  target: OperationTarget,
  choose: (machines: ObservedMachine[]) => Choice,
  activity: Activity,
): Promise<Plan> {
  const { session, spec } = target;
  const discovery = await startDiscovery(session, identityOf(spec), activity);
  await discovery.readAll();
  const { machines } = discovery;
  const distribution = distributionCalled(spec.distribution);
  const assigned = assignTo(spec, machines).machines;
  // Sometimes only the machine itself can show whether an edit can be applied in place.
  await inspectEditedMachines(session, spec, { distribution, machines, assigned }, activity);
  const choice = choose(machines);
  // An unreadable guest may be why the name was not found, so report such guests first.
  const doubts = discovery.unverified.map((guest) => error(['name'], describeUnverified(guest)));
  if (hasErrors(choice.problems)) return refusedPlan(spec.name, [...doubts, ...choice.problems]);
  const plan = await planBatches(target, choice, activity);
  const resumed = discovery.machines.filter(
    ({ record }) => choice.isResumed && record.leaving && replacedIn(plan).has(record.name),
  );
  return {
    ...plan,
    replaced: namesOf([...choice.machines, ...resumed]),
    problems: [...plan.problems, ...choice.problems],
    notes: [...choice.notes, ...plan.notes],
  };
}
