import { apply } from '../../operations/apply';
import type { Invocation } from '../action';
import { planJson, showPlan } from '../planOutput';
import { loadSpec } from '../specFile';
import { printJson } from '../terminal';

export async function plan(invocation: Invocation): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const target = { session: invocation.connect(), spec: file.spec, specFolder: file.folder };
  const planned = await apply.plan(target, invocation.activity);
  if (!showPlan(file, apply, planned, invocation)) return false;
  if (invocation.options.json) printJson(planJson(file, planned));
  return true;
}
