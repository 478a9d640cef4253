import { planAdoption } from '../../operations/adoption/plan';
import { UsageError, type Invocation } from '../action';
import { planAndRun } from '../planAndRun';
import { planJson } from '../planOutput';
import { print, printJson } from '../terminal';

export async function adopt(invocation: Invocation<{ verbose?: boolean }>): Promise<boolean> {
  const [, name = '', vmid = ''] = invocation.args;
  if (!/^\d+$/.test(vmid)) {
    throw new UsageError(`"${vmid}" is not a VMID.`, {
      hint: 'Give the number that the restored guest has in Proxmox.',
    });
  }
  const done = await planAndRun(invocation, (session, spec, activity) =>
    planAdoption(session, spec, name, Number(vmid), activity),
  );
  if (!done) return false;
  const { file, plan } = done;

  if (invocation.options.json) printJson(planJson(file, plan));
  else print(`Guest ${vmid} is ${name}.`);
  return true;
}
