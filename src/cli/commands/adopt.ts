import { adopt as adoptGuest } from '../../operations/adopt';
import { UsageError, type Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export async function adopt(invocation: Invocation<OperationOptions>): Promise<boolean> {
  const [, name = '', vmid = ''] = invocation.args;
  if (!/^\d+$/.test(vmid)) {
    throw new UsageError(`"${vmid}" is not a VMID.`, {
      hint: "Use the guest's numeric ID from Proxmox.",
    });
  }
  return perform(adoptGuest(name, Number(vmid)), invocation);
}
