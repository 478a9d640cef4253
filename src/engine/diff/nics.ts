/** The NICs that a machine which exists is to get, beside its first. */
import type { Lifecycle } from '../../distributions/lifecycle';
import { slotOf } from '../../machines/networkInterface';
import { hasNic } from '../../machines/settings/nic';
import { runsKubernetes } from '../../spec/defaults';
import type { MutableChange } from '../model/changes';
import type { ComparedMachine } from '../model/machines';
import { isManagedNode } from '../model/nodes';
import { reconfiguring } from './firstBootSettings';

type Found = Omit<MutableChange, 'machine'>;

export function diffNics(desired: ComparedMachine, lifecycle: Lifecycle): Found[] {
  const { record, config, runningConfig = config } = desired.existing;
  // A node without a shell has its network in its config, which it takes once it has joined.
  const isInConfig = runsKubernetes(record.role) && !lifecycle.runtime;
  if (record.clone || (isInConfig && !isManagedNode(desired))) return [];
  return (desired.record.nics ?? []).flatMap((nic): Found[] => {
    const given = record.nics?.find(({ network }) => network === nic.network);
    if (given && !given.isPending && hasNic(runningConfig, nic, record.settings.type)) return [];
    const what = `${slotOf(nic)} on ${nic.network}, with ${nic.addresses.join(' and ')}`;
    const summary = given && !given.isPending ? `put back the NIC ${what}` : `add the NIC ${what}`;
    const change: Found = {
      setting: 'nics',
      impact: 'live',
      privileges: ['VM.Config.Network'],
      summary,
      nic,
    };
    return [isInConfig ? reconfiguring(change, lifecycle) : change];
  });
}
