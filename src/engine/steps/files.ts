/** What must be on the storages before machines are created, and what must not stay there. */
import { explainRefusal } from '../../machines/awaitShell';
import { deleteBootIso } from '../../machines/bootIso';
import { ensureImage } from '../../machines/images';
import type { Image } from '../../machines/system';
import { SshAuthenticationError } from '../../net/ssh';
import { enableContent } from '../../proxmox/storage';
import { groupBy } from '../../support/collections';
import { maskUrls } from '../../support/urls';
import type { ClusterScope } from '../model/machines';
import { missingContent, type Placement } from '../model/placement';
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
    { kind: 'enable-content', target: placement.fileStorage.name },
    imageKey(placement),
    { kind: 'prepare-host', target: placement.host.name },
  ];
}

/** Comes first, so that a secret that cannot be read stops the run before any change. */
function loginsStep({ cluster, joinTarget }: ClusterScope): Step {
  return {
    key: LOGINS_STEP,
    title: 'Read the SSH key and the secrets',
    async run(context, activity) {
      await context.secrets(cluster.spec, activity);
      // A computer without the cluster's key would make machines that nobody can join to it.
      const desired = joinTarget?.existing;
      if (!desired?.running || desired.record.stage !== 'ready' || !desired.record.ssh) return;
      // Nodes that join by the cluster's kept secrets need no login on a control plane.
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

function downloading(
  { cluster, distribution }: ClusterScope,
  placement: Placement,
  image: Image,
): Work {
  const { spec } = cluster;
  const tools = distribution.imageNeedsTools ? toolKeys(distribution.tools?.(cluster) ?? []) : [];
  const { fileStorage, host } = placement;
  const source = image.source ? ` from ${maskUrls(image.source)}` : '';
  const summary = `Download ${image.title}${source} to ${placeOf(fileStorage)}`;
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
        await ensureImage(image, { ...ways, place, download, activity }),
      );
    },
  };
  const target = `image/${fileStorage.shared ? '' : `${host.name}/`}${fileStorage.name}`;
  return { changes: [{ action: 'create', target, summary }], steps: [step] };
}

export function fileWork(scope: ClusterScope): Work {
  const { desiredMachines } = scope;
  const placements = desiredMachines.flatMap((desired) => desired.placement ?? []);
  const storages = groupBy(placements, ({ fileStorage }) => fileStorage.name);
  const withoutImage = placements.filter(({ source }) => !source?.volid);
  return combine([
    { changes: [], steps: placements.length > 0 ? [loginsStep(scope)] : [] },
    ...[...storages.values()].map(enabling),
    ...[...groupBy(withoutImage, (placement) => stepId(imageKey(placement))).values()].flatMap(
      ([first]) => (first.source ? downloading(scope, first, first.source.image) : []),
    ),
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
