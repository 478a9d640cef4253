import { removeClusterKubeconfig } from '../../operations/kubeconfig/cluster';
import { planDestroy } from '../../operations/run';
import type { Invocation } from '../action';
import { planAndRun } from '../planAndRun';
import { planJson } from '../planOutput';
import { print, printJson } from '../terminal';

export async function destroy(
  invocation: Invocation<{ verbose?: boolean; deleteData?: boolean }>,
): Promise<boolean> {
  const done = await planAndRun(invocation, planDestroy);
  if (!done) return false;
  const { file, session, plan } = done;
  const kubeconfig = await removeClusterKubeconfig(session, plan.cluster);

  if (invocation.options.json) {
    printJson({ ...planJson(file, plan), kubeconfig });
    return true;
  }
  const existed = plan.machines.length > 0;
  print(
    existed ? `${plan.cluster} is destroyed.` : `${plan.cluster} has no machines on this Proxmox.`,
  );
  if (kubeconfig) print(`Its context was removed from ${kubeconfig.file}.`);
  return true;
}
