import { EXIT_CHANGES, type Invocation } from '../action';
import { planJson, showPlan } from '../planOutput';
import { loadSpec } from '../specFile';
import { printJson, tell } from '../terminal';
import { applyAsAsked, type ScopeOptions } from './apply';

export async function plan(
  invocation: Invocation<ScopeOptions & { exitCode?: boolean }>,
): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const target = { session: invocation.connect(), spec: file.spec, specFolder: file.folder };
  const apply = applyAsAsked(invocation.options);
  const planned = await apply.plan(target, invocation.activity);
  if (!showPlan(file, apply, planned, invocation)) return false;
  if (invocation.options.json) printJson(planJson(file, planned));
  if (!invocation.options.exitCode) return true;
  if (planned.changes.length > 0) {
    process.exitCode = EXIT_CHANGES;
    return true;
  }
  const hasGaps = planned.problems.some(
    ({ code }) => code === 'host-offline' || code === 'not-checked',
  );
  if (hasGaps)
    tell(
      `Slipway could not compare all of ${planned.cluster} with the spec. See the warnings for the reason.`,
    );
  return !hasGaps;
}
