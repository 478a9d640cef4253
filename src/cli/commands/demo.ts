import { join } from 'node:path';
import { apply } from '../../operations/apply';
import { DEMO_TIME_SCALE, startDemo } from '../../operations/demo';
import { mergeClusterKubeconfig } from '../../operations/kubeconfig/cluster';
import { clusterStatus } from '../../operations/status/status';
import { identityOf } from '../../spec/identity';
import type { Invocation } from '../action';
import { confirmPlan, planJson, showPlan } from '../planOutput';
import { runWithProgress } from '../progress';
import { loadSpec } from '../specFile';
import { ask, isInteractive, print, printJson, tell } from '../terminal';
import { describeStatus } from './status';

const EXAMPLE = join(__dirname, '..', 'examples', 'k3s-minimal.slipway.yaml');

export async function demo(invocation: Invocation): Promise<boolean> {
  const { options, activity, signal } = invocation;
  const isAttended = isInteractive() && !options.yes;
  const file = await loadSpec({ ...invocation, args: [EXAMPLE] });
  if (!file) return false;
  tell('This Proxmox and its machines are simulated on your computer. Nothing real is changed.');
  const simulator = await startDemo(__dirname, ['--time-scale', String(DEMO_TIME_SCALE)], signal);
  try {
    const session = invocation.connect(simulator.env);
    const plan = await apply.plan({ session, spec: file.spec, specFolder: file.folder }, activity);
    if (!showPlan(file, apply, plan, invocation)) return false;
    if (isAttended) await confirmPlan(apply, plan, invocation);
    await runWithProgress(session, plan, file.folder, invocation);
    const cluster = identityOf(file.spec);
    const kubeconfig = await mergeClusterKubeconfig(session, cluster, {}, activity);
    const status = await clusterStatus(session, cluster, activity);

    if (options.json) printJson({ simulated: true, ...planJson(file, plan), status });
    else print(`Simulated: ${describeStatus(status)}`);
    if (isAttended) {
      tell(`In another terminal, try: kubectl --kubeconfig "${kubeconfig.file}" get nodes`);
      await ask('Press Enter to end the demo. ', signal);
    }
    return true;
  } finally {
    await simulator.stop();
  }
}
