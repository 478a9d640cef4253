import { planCluster } from '../../operations/run';
import type { Invocation } from '../action';
import { planJson, showPlan } from '../planOutput';
import { loadSpec } from '../specFile';
import { printJson } from '../terminal';

export async function plan(invocation: Invocation): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const planned = await planCluster(
    invocation.connect(),
    file.spec,
    invocation.activity,
    file.folder,
  );
  if (!showPlan(file, planned, invocation)) return false;
  if (invocation.options.json) printJson(planJson(file, planned));
  return true;
}
