import { EXIT_CHANGES, type Invocation } from '../action';
import { planJson, showPlan } from '../planOutput';
import { loadSpec } from '../specFile';
import { printJson } from '../terminal';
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
  if (invocation.options.exitCode && planned.changes.length > 0) process.exitCode = EXIT_CHANGES;
  return true;
}
