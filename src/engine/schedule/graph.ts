import { SlipwayError } from '../../support/errors';
import { stepId, type StepKind, type StepKey } from '../model/stepKey';
import type { Step } from '../model/plan';

/** Adds dependencies to a plan's steps. A waiting step that is not in the plan is ignored. */
export class StepGraph {
  readonly steps: (Step & Required<Pick<Step, 'needs' | 'after'>>)[];
  private readonly byId: Map<string, StepGraph['steps'][number]>;

  constructor(steps: Step[]) {
    this.steps = steps.map(({ needs = [], after = [], ...step }) => {
      return { ...step, needs: [...needs], after: [...after] };
    });
    this.byId = new Map(this.steps.map((step) => [stepId(step.key), step]));
  }

  /** The plan's steps of these kinds. */
  keysOf(...kinds: StepKind[]): StepKey[] {
    return this.steps.map(({ key }) => key).filter(({ kind }) => kinds.includes(kind));
  }

  keysExcept(others: StepKey[]): StepKey[] {
    const ids = others.map(stepId);
    return this.steps.map(({ key }) => key).filter((key) => !ids.includes(stepId(key)));
  }

  /** These steps, and all that they wait for. */
  withPrerequisites(keys: StepKey[]): StepKey[] {
    const found = new Set(keys.flatMap((key) => this.byId.get(stepId(key)) ?? []));
    for (const { needs, after } of found) {
      const earlier = [...needs, ...after].flatMap((key) => this.byId.get(stepId(key)) ?? []);
      for (const step of earlier) found.add(step);
    }
    return [...found].map(({ key }) => key);
  }

  /** Runs `waiting` after those steps of `earlier` that are in the plan. */
  after(waiting: StepKey[], earlier: StepKey[]): void {
    for (const key of waiting) this.byId.get(stepId(key))?.after.push(...earlier);
  }

  /** Runs `waiting` after `earlier`. The plan is invalid if a step of `earlier` is missing. */
  needs(waiting: StepKey[], earlier: StepKey[]): void {
    for (const key of waiting) this.byId.get(stepId(key))?.needs.push(...earlier);
  }

  /** Each batch starts after the previous batch has finished. */
  inTurn(batches: StepKey[][]): void {
    batches.forEach((batch, index) => this.needs(batch, batches[index - 1] ?? []));
  }

  oneAtATime(keys: StepKey[]): void {
    this.inTurn(keys.map((key) => [key]));
  }
}

function invalid(fault: string): SlipwayError {
  return new SlipwayError(`Slipway created a plan that cannot be run: ${fault}.`, {
    hint: 'Nothing was changed. Report this as a bug, and meanwhile apply your edits one at a time.',
  });
}

/** Returns each step's dependencies. Throws on a duplicate, a missing needed step or a cycle. */
export function validateGraph(steps: Step[]): Map<Step, Step[]> {
  const byId = new Map<string, Step>();
  for (const step of steps) {
    const id = stepId(step.key);
    if (byId.has(id)) throw invalid(`it has the step ${id} twice`);
    byId.set(id, step);
  }
  const dependencies = new Map<Step, Step[]>();
  for (const [id, step] of byId) {
    const { needs = [], after = [] } = step;
    const missing = needs.map(stepId).find((needed) => !byId.has(needed));
    if (missing) throw invalid(`${id} needs the step ${missing}, which is missing`);
    dependencies.set(
      step,
      [...needs, ...after].flatMap((key) => byId.get(stepId(key)) ?? []),
    );
  }

  const visited = new Set<Step>();
  const visit = (step: Step, path: Step[]): void => {
    if (visited.has(step)) return;
    if (path.includes(step)) {
      const cycle = [...path.slice(path.indexOf(step)), step];
      throw invalid(cycle.map(({ key }) => stepId(key)).join(' waits for '));
    }
    for (const earlier of dependencies.get(step) ?? []) visit(earlier, [...path, step]);
    visited.add(step);
  };
  for (const step of steps) visit(step, []);
  return dependencies;
}

export function inSequence(steps: Step[]): Step[] {
  const graph = new StepGraph(steps);
  graph.oneAtATime(steps.map(({ key }) => key));
  return graph.steps;
}
