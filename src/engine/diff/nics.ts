/** Finds the additional NICs that an existing machine needs. */
import type { Lifecycle } from '../../distributions/lifecycle';
import { slotOf } from '../../machines/networkInterface';
import { hasNic } from '../../machines/settings/nic';
import { runsKubernetes } from '../../spec/defaults';
import type { MutableChange } from '../model/changes';
import type { ComparedMachine } from '../model/machines';
import { isManagedNode } from '../model/nodes';
import { reconfiguring } from './firstBootSettings';
import { nicComparisons } from './immutable';

type Found = Omit<MutableChange, 'machine'>;

/** A machine with an outdated NIC can match the spec only by being replaced. */
export function hasOutdatedNic(desired: ComparedMachine): boolean {
  return nicComparisons(desired).some(([, has, wanted]) => has !== wanted);
}

/** A node without a shell gets its network from its config, applied after it has joined. */
export function hasNicsInConfig({ record }: ComparedMachine, lifecycle: Lifecycle = {}): boolean {
  return runsKubernetes(record.role) && !lifecycle.runtime;
}

export function diffNics(desired: ComparedMachine, lifecycle: Lifecycle): Found[] {
  const { record, config, runningConfig = config } = desired.existing;
  const isInConfig = hasNicsInConfig(desired, lifecycle);
  if (record.clone || hasOutdatedNic(desired)) return [];
  if (isInConfig && !isManagedNode(desired)) return [];
  return (desired.record.nics ?? []).flatMap((nic): Found[] => {
    const given = record.nics?.find(({ network }) => network === nic.network);
    if (given && !given.isPending && hasNic(runningConfig, nic, record.settings.type)) return [];
    const what = `${slotOf(nic)} on ${nic.network}, with ${nic.addresses.join(' and ')}`;
    const summary = given && !given.isPending ? `restore the NIC ${what}` : `add the NIC ${what}`;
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
