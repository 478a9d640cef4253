/** Lists a cluster's local volumes before the cluster is stopped or destroyed. */
import { isDeepStrictEqual } from 'node:util';
import { listLocalVolumes, type LocalVolume } from '../../kubernetes/localVolumes';
import { editOwned } from '../../machines/owned';
import { volumeLosses } from '../diff/dataLoss';
import type { ObservedMachine } from '../model/machines';
import type { DataLoss, Step } from '../model/plan';
import { askKubernetes, hasApi } from '../observe/kubernetes';
import { refuseUnplanned } from './dataLoss';

// A guest's notes hold only 8 KiB, and one recorded volume is enough to require consent.
const MAX_RECORDED = 8;

type VolumesAction = (volumes: LocalVolume[], ...run: Parameters<Step['run']>) => Promise<void>;

/** If the cluster no longer responds, the step assumes that the plan's view is still right. */
function volumesSteps(machines: ObservedMachine[], title: string, act: VolumesAction): Step[] {
  if (!hasApi(machines)) return [];
  const run: Step['run'] = async (context, activity) => {
    const { value: volumes } = await askKubernetes(context.session, machines, activity, (api) =>
      listLocalVolumes(api, activity.signal),
    );
    if (volumes) await act(volumes, context, activity);
  };
  return [{ key: { kind: 'local-volumes' }, title, run }];
}

export function recheckVolumesSteps(machines: ObservedMachine[], planned: DataLoss[]): Step[] {
  return volumesSteps(machines, 'Check for new local volumes', async (volumes) => {
    for (const machine of machines)
      refuseUnplanned(machine, volumeLosses(machine, volumes), planned);
  });
}

/** A stopped cluster cannot report which machines hold data, so their records store that. */
export function recordVolumesSteps(machines: ObservedMachine[]): Step[] {
  return volumesSteps(
    machines,
    'Record the local volumes',
    async (volumes, { session }, { signal }) => {
      for (const machine of machines) {
        const localVolumes = volumes
          .filter(({ nodes }) => nodes.includes(machine.record.name))
          .slice(0, MAX_RECORDED)
          .map(({ name, claim }) => ({ name, claim }));
        if (isDeepStrictEqual(localVolumes, machine.record.localVolumes ?? [])) continue;
        await editOwned(session.client, machine, () => ({ record: { localVolumes } }), signal);
      }
    },
  );
}
