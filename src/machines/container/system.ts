import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Machine } from '../../spec/model';
import { imageFileOf } from '../../spec/settings';
import { onceReachable } from '../awaitShell';
import { debianContainerTemplate } from '../images';
import {
  joinPreparations,
  PREPARE_SCRIPT,
  PREPARED_MARKER,
  preparationFiles,
  WORK_FOLDER,
  type Preparation,
} from '../preparation';
import { prepareOverSsh } from '../prepareOverSsh';
import type { ContainerSystem } from '../system';

export const PREPARE_LOG = '/var/log/slipway-prepare.log';
export const KUBELET_NEEDS_UNIT = 'slipway-lxc.service';
export const FAILED_MARKER = `${WORK_FOLDER}/failed`;

// This log replaces cloud-init's. The pipe hides the exit status, so check the marker file.
const LOGGED_RUN = [
  `rm -f ${FAILED_MARKER}`,
  `sh ${PREPARE_SCRIPT} 2>&1 | tee -a ${PREPARE_LOG}`,
  `test -e ${PREPARED_MARKER} || ! touch ${FAILED_MARKER}`,
].join('; ');

const unit = (before: string[]): string => `[Unit]
Description=What a kubelet needs in a container
Before=${before.join(' ')}

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'test -e /dev/kmsg || ln -s /dev/console /dev/kmsg'
ExecStart=/bin/mount --make-rshared /

[Install]
WantedBy=multi-user.target
`;

/** A restart loses /dev/kmsg and the shared root mount, so a unit sets them up at every boot. */
function kubeletNeeds({ kubeletUnits = [] }: Preparation): Partial<Preparation> {
  const content = unit(kubeletUnits);
  return {
    files: [{ path: `/etc/systemd/system/${KUBELET_NEEDS_UNIT}`, content, mode: '0644' }],
    commands: ['systemctl daemon-reload', 'systemctl enable --now slipway-lxc'],
  };
}

/** A Debian container. It has no cloud-init, so it is prepared over SSH, as root. */
export function containerSystem(
  spec: ClusterSpec,
  machine: Machine,
  preparation: Preparation,
): ContainerSystem {
  const { settings } = machine.entry;
  const isPrivileged = runsKubernetes(machine.role);
  const files = preparationFiles(
    spec,
    machine,
    joinPreparations(isPrivileged ? kubeletNeeds(preparation) : {}, preparation),
  );
  return {
    type: 'lxc',
    image: imageFileOf(settings) ?? debianContainerTemplate(settings.arch),
    software: preparation,
    isPrivileged,
    preview: () => files,
    awaitFirstBoot: ({ shell }, activity) =>
      onceReachable(shell, activity, async () => {
        if (await shell.exists(PREPARED_MARKER)) return;
        activity.status('Installing packages');
        await prepareOverSsh(shell, files, ['sh', '-c', LOGGED_RUN]);
      }),
  };
}
