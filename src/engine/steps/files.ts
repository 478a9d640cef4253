/** Puts the files that new machines need on the storages, and deletes leftover files. */
import { explainRefusal } from '../../machines/awaitShell';
import { deleteBootIso } from '../../machines/bootIso';
import { ensureImage } from '../../machines/images';
import { taskOptions } from '../../machines/taskOptions';
import { SshAuthenticationError } from '../../net/ssh';
import { listResources } from '../../proxmox/cluster';
import { deleteVolume, enableContent, hasVolume } from '../../proxmox/storage';
import { groupBy } from '../../support/collections';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { maskUrls } from '../../support/urls';
import type { ClusterScope } from '../model/machines';
import { missingContent, type ImageSource, type Placement } from '../model/placement';
import { combine, NO_WORK, type Step, type Work } from '../model/plan';
import { stepId, type StepKey } from '../model/stepKey';
import { placeOf, type StoredFile } from '../observe/files';
import { INSTALLER_STEP, LOGINS_STEP, toolKeys } from './stepOf';

export function imageKey({ source, fileStorage }: Placement): StepKey {
  return { kind: 'image', target: `${source?.image.id}:${placeOf(fileStorage)}` };
}

/** The steps that a new machine waits for. */
export function creationInputs(placement: Placement): StepKey[] {
  return [
    LOGINS_STEP,
    INSTALLER_STEP,
    { kind: 'create-pool' },
    { kind: 'enable-content', target: placement.fileStorage.name },
    imageKey(placement),
    { kind: 'prepare-host', target: placement.host.name },
  ];
}

/** Runs first, so that an unreadable secret stops the run before any change. */
function loginsStep({ cluster, joinTarget }: ClusterScope): Step {
  return {
    key: LOGINS_STEP,
    title: 'Read the SSH key and the secrets',
    async run(context, activity) {
      await context.secrets(cluster.spec, activity);
      // Without the cluster's SSH key, this computer would create machines that it cannot join.
      const desired = joinTarget?.existing;
      if (!desired?.running || desired.record.stage !== 'ready' || !desired.record.ssh) return;
      // Nodes that join with the cluster's stored secrets need no SSH access to a control plane.
      if (desired.record.secretsId) return;
      const shell = context.links.shell(desired.record, activity);
      await shell.run(['true']).catch((error: unknown) => {
        throw error instanceof SshAuthenticationError
          ? explainRefusal(shell.machine, error)
          : error;
      });
    },
  };
}

function enabling(placements: [Placement, ...Placement[]]): Work {
  const [{ fileStorage: storage }] = placements;
  const missing = [...new Set(placements.flatMap(missingContent))];
  if (missing.length === 0) return NO_WORK;
  const summary = `Allow ${missing.join(' and ')} content on the storage ${storage.name}`;
  const step: Step = {
    key: { kind: 'enable-content', target: storage.name },
    title: summary,
    needs: [LOGINS_STEP],
    async run({ session }, activity) {
      for (const content of missing) {
        await enableContent(session.client, storage.name, content, activity.signal);
      }
    },
  };
  return {
    changes: [{ action: 'update', target: `storage/${storage.name}`, summary }],
    steps: [step],
  };
}

/** Looks for a stored image again, because another cluster's run may have replaced it. */
function providing(
  { cluster, distribution }: ClusterScope,
  placement: Placement,
  source: ImageSource,
): Work {
  const { spec } = cluster;
  const { image, volid, isRefreshed } = source;
  const tools = distribution.imageNeedsTools ? toolKeys(distribution.tools?.(cluster) ?? []) : [];
  const { fileStorage, host } = placement;
  const what = isRefreshed ? `a newer build of ${image.title}` : image.title;
  const origin = image.source ? ` from ${maskUrls(image.source)}` : '';
  const downloads = !volid || isRefreshed;
  const summary = downloads
    ? `Download ${what}${origin} to ${placeOf(fileStorage)}`
    : `Find ${what} on ${placeOf(fileStorage)}`;
  const step: Step = {
    key: imageKey(placement),
    title: summary,
    needs: [LOGINS_STEP],
    after: [INSTALLER_STEP, { kind: 'enable-content', target: fileStorage.name }, ...tools],
    async run(context, activity) {
      const { session, links } = context;
      const place = { host: host.name, storage: fileStorage.name };
      const download = session.downloader(spec, activity.signal);
      const ways = {
        client: session.client,
        workstation: links.workstation,
        hostShell: links.hostShell(host.name, activity),
      };
      context.rememberImage(
        step.key,
        await ensureImage(source, { ...ways, place, download, activity }),
      );
    },
  };
  const target = `image/${fileStorage.shared ? '' : `${host.name}/`}${fileStorage.name}`;
  return { changes: downloads ? [{ action: 'create', target, summary }] : [], steps: [step] };
}

/** No machine depends on this step, so a file that cannot be deleted is left for a later run. */
function discarding({ cluster }: ClusterScope, placement: Placement, volid: string): Work {
  const host = placement.host.name;
  const place = placeOf(placement.fileStorage);
  const step: Step = {
    key: { kind: 'delete-file', target: `${host}:${volid}` },
    title: `Delete an unused image from ${place}`,
    needs: [imageKey(placement)],
    async run(context, activity) {
      const { client } = context.session;
      const { signal } = activity;
      if (context.image(imageKey(placement)) === volid) return;
      try {
        const resources = await listResources(client, signal);
        if (!(await context.isOnlyRun(cluster.spec.name, resources, activity)))
          return activity.warn(
            `${volid} was not deleted from ${place}, because another run may be using it.`,
          );
        if (await hasVolume(client, host, volid, signal))
          await deleteVolume(client, host, volid, taskOptions(activity));
      } catch (error) {
        throwIfCancelled(signal);
        activity.warn(`${volid} was not deleted from ${place}. ${messageOf(error)}`);
      }
    },
  };
  const summary = `An image that Slipway downloaded to ${place}, and no longer uses`;
  return { changes: [{ action: 'delete', target: volid, summary }], steps: [step] };
}

function imageWork(scope: ClusterScope, placements: Placement[]): Work[] {
  const byImage = groupBy(placements, (placement) => stepId(imageKey(placement)));
  const firsts = [...byImage.values()].map(([first]) => first);
  // Images of two architectures may supersede the same file.
  const discards = new Map<string, Work>();
  for (const first of firsts) {
    for (const volid of first.source?.unused ?? [])
      discards.set(`${placeOf(first.fileStorage)}:${volid}`, discarding(scope, first, volid));
  }
  const images = firsts.flatMap((first) =>
    first.source ? providing(scope, first, first.source) : [],
  );
  return [...images, ...discards.values()];
}

export function fileWork(scope: ClusterScope): Work {
  const { desiredMachines } = scope;
  const placements = desiredMachines.flatMap((desired) => desired.placement ?? []);
  const storages = groupBy(placements, ({ fileStorage }) => fileStorage.name);
  return combine([
    { changes: [], steps: placements.length > 0 ? [loginsStep(scope)] : [] },
    ...[...storages.values()].map(enabling),
    ...imageWork(scope, placements),
  ]);
}

export function strayIsoWork(isos: StoredFile[]): Work {
  const parts = isos.map(({ volid, host, place }): Work => {
    const step: Step = {
      key: { kind: 'delete-file', target: `${host}:${volid}` },
      title: `Delete a leftover boot ISO from ${place}`,
      run: ({ session }, activity) => deleteBootIso(session.client, host, volid, activity),
    };
    const summary = `A boot ISO that an unfinished run left on ${place}`;
    return { changes: [{ action: 'delete', target: volid, summary }], steps: [step] };
  });
  return combine(parts);
}
