import { z } from 'zod';
import type { ClusterSpec, Machine } from '../spec/model';
import type { Activity } from '../support/activity';
import { onceReachable } from './awaitShell';
import { debianImage, imageFromUrl } from './images';
import { noCloudMedia, previewNoCloud } from './noCloud';
import { INSTALL_TIME, prepareOverSsh } from './prepareOverSsh';
import {
  joinPreparations,
  WORK_FOLDER,
  PREPARE_SCRIPT,
  PREPARED_MARKER,
  preparationFiles,
  type Preparation,
} from './preparation';
import type { GuestFile, Shell } from './shell';
import type { VmSystem } from './system';
import { mountExtraDisks } from './vm/extraDisks';

const IDENTITY_MARKER = `${WORK_FOLDER}/identity`;
// Exit status 2 means that there were only warnings.
const CLOUD_INIT_FAILED = 1;

function reportedErrors(output: string): string {
  try {
    const status: unknown = JSON.parse(output.slice(output.indexOf('{')));
    return z
      .object({ errors: z.array(z.string()) })
      .parse(status)
      .errors.join('; ');
  } catch {
    return output.trim();
  }
}

async function finishFirstBoot(
  shell: Shell,
  files: GuestFile[],
  activity: Activity,
): Promise<void> {
  activity.status('Waiting for cloud-init to install packages');
  const status = await shell.attempt(['cloud-init', 'status', '--wait', '--format', 'json'], {
    timeoutMs: INSTALL_TIME,
  });
  if (await shell.exists(PREPARED_MARKER)) {
    if (status.exitCode === CLOUD_INIT_FAILED) {
      activity.warn(
        `cloud-init reported an error on ${shell.machine}: ${reportedErrors(status.stdout)}. ` +
          'The details are in /var/log/cloud-init-output.log on that machine.',
      );
    }
    return;
  }

  // cloud-init runs only once. Rewriting the files lets a corrected spec repair the failure.
  activity.status('Installing packages again, because the first attempt failed');
  await prepareOverSsh(shell, files, ['sh', PREPARE_SCRIPT]);
}

/** A template or image that has been booted would give all its machines the same machine ID. */
const freshIdentity = {
  firstCommands: [
    `if ! test -e ${IDENTITY_MARKER}; then`,
    '  tr -d - < /proc/sys/kernel/random/uuid > /etc/machine-id',
    '  rm -f /var/lib/dbus/machine-id',
    '  systemctl restart systemd-journald',
    `  touch ${IDENTITY_MARKER}`,
    'fi',
  ],
};

function imageOf({ mirrors }: ClusterSpec, { entry }: Machine): VmSystem['image'] {
  const { image, arch } = entry.settings;
  if (!image) return debianImage(arch, mirrors.downloads);
  return 'url' in image ? imageFromUrl(image, mirrors.downloads) : image;
}

/** A Debian or Ubuntu VM, set up by cloud-init and then reached over SSH. */
export function cloudInitSystem(
  spec: ClusterSpec,
  machine: Machine,
  preparation: Preparation,
): VmSystem {
  const image = imageOf(spec, machine);
  const identity = 'fetch' in image ? {} : freshIdentity;
  const disks = mountExtraDisks(machine.entry.settings.extraDisks);
  const files = preparationFiles(spec, machine, joinPreparations(identity, disks, preparation));
  return {
    type: 'vm',
    image,
    software: preparation,
    preview: () => [
      ...previewNoCloud(spec, machine, files),
      ...files.filter(({ path }) => path === PREPARE_SCRIPT),
    ],
    makeBootMedia: async (logins) => noCloudMedia(spec, machine, files, logins),
    awaitFirstBoot: ({ shell }, activity) =>
      onceReachable(shell, activity, () => finishFirstBoot(shell, files, activity)),
    async releaseBootMedia(shell) {
      // Without the boot ISO, cloud-init would treat the next boot as a new machine's first boot.
      await shell.run(['touch', '/etc/cloud/cloud-init.disabled']);
      await shell.run(['sync']);
    },
  };
}
