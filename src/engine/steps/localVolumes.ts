/** A stopped cluster cannot tell which machines hold data, so their records do. */
import { isDeepStrictEqual } from 'node:util';
import { listLocalVolumes } from '../../kubernetes/localVolumes';
import { editOwned } from '../../machines/owned';
import type { ObservedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import { askKubernetes, hasApi } from '../observe/kubernetes';

// A guest's notes hold 8 KiB, and one volume is enough to ask for consent.
const MAX_RECORDED = 8;

export function recordVolumesSteps(machines: ObservedMachine[]): Step[] {
  if (!hasApi(machines)) return [];
  const run: Step['run'] = async ({ session }, activity) => {
    const { value: volumes } = await askKubernetes(session, machines, activity, (api) =>
      listLocalVolumes(api, activity.signal),
    );
    if (!volumes) return;
    for (const machine of machines) {
      const localVolumes = volumes
        .filter(({ nodes }) => nodes.includes(machine.record.name))
        .slice(0, MAX_RECORDED)
        .map(({ name, claim }) => ({ name, claim }));
      if (isDeepStrictEqual(localVolumes, machine.record.localVolumes ?? [])) continue;
      await editOwned(
        session.client,
        machine,
        () => ({ record: { localVolumes } }),
        activity.signal,
      );
    }
  };
  return [{ key: { kind: 'local-volumes' }, title: 'Record the local volumes', run }];
}
