import { addressOf } from '../../machines/record';
import type { GuestHandle } from '../../machines/system';
import { minorOf } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { ToolError } from '../../tools/program';
import { API_PORT } from '../apiServer';
import type { EtcdMemberRemoval, Lifecycle } from '../lifecycle';
import { checkKubernetesVersion } from './compatibility';
import { installerImage } from './image';
import { talosConfigs } from './nodeConfigs';
import { talosReconfiguration } from './reconfiguration';
import { withNode } from './talosctl';

const UPGRADE_TIME = 60 * MINUTE;

/** The table's columns are NODE, ID, HOSTNAME and more. */
function memberId(table: string, name: string): string | undefined {
  const names = [name, name.replace(/\..*/, '')];
  const rows = table.split('\n').map((line) => line.trim().split(/\s+/));
  return rows.find(([, , hostname = '']) => names.includes(hostname))?.[1];
}

/** Upstream prefers this to removal by another member, which is the fallback if it fails. */
async function leaveByItself(guest: GuestHandle, activity: Activity): Promise<void> {
  await withNode(guest, activity, (call) => call('etcd', 'leave')).catch((error: unknown) => {
    if (!(error instanceof ToolError)) throw error;
    activity.log(error.evidence ?? error.message);
  });
}

function removeMember({ name, survivor }: EtcdMemberRemoval, activity: Activity): Promise<void> {
  const wait = {
    what: `etcd on ${survivor.record.name} to remove the member ${name}`,
    timeoutMs: 2 * MINUTE,
    hint: 'Check that the other control planes are healthy, then apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return withNode(survivor, activity, (call) =>
    waitFor(wait, async () => {
      try {
        const id = memberId(await call('etcd', 'members'), name);
        if (id) await call('etcd', 'remove-member', id);
      } catch (error) {
        if (!(error instanceof ToolError)) throw error;
        return new NotYet(error.evidence);
      }
    }),
  );
}

/** From 1.13 on, talosctl would drain the node again, and it has no route to the API for that. */
export function upgradeArguments(runningVersion: string, image: string): string[] {
  const drains = minorOf(runningVersion) !== 'v1.12';
  return ['upgrade', `--image=${image}`, ...(drains ? ['--drain=false'] : [])];
}

export const talosLifecycle: Lifecycle = {
  unsupportedChanges: {
    apiAddress: 'Talos uses the API address as the issuer of its service account tokens.',
  },

  settings: {
    image: ({ talos }) => talos.extensions.toSorted(),
    imageKey: 'talos.extensions',
  },

  upgrades: {
    releaseOf: (node) => /\((v\d[^)]*)\)/.exec(node.osImage ?? '')?.[1],

    whyUnsupported(running, controlPlanes) {
      if (minorOf(running) !== 'v1.12' || controlPlanes !== 2) return undefined;
      return 'Talos 1.12 cannot upgrade a control-plane node while etcd has only two members. Add a third control plane and apply first.';
    },

    async node({ cluster, node, bootInputs, activity }) {
      const image = await installerImage(cluster, bootInputs.download);
      const args = upgradeArguments(node.record.cluster.version, image);
      activity.status(`Waiting for ${node.record.name} to install ${cluster.version} and reboot`);
      await withNode(node, activity, (call) => call(...args), { timeoutMs: UPGRADE_TIME });
    },

    kubernetes: {
      path: ['talos', 'kubernetesVersion'],
      wanted: ({ talos }) => talos.kubernetesVersion,
      check: checkKubernetesVersion,
      async upgrade(controlPlane, version, activity) {
        const endpoint = `${addressOf(controlPlane.record)}:${API_PORT}`;
        const args = ['upgrade-k8s', `--to=${version.slice(1)}`, `--endpoint=${endpoint}`];
        const options = { timeoutMs: UPGRADE_TIME, otherPorts: [API_PORT] };
        activity.status('Waiting for talosctl to upgrade the nodes one at a time');
        await withNode(controlPlane, activity, (call) => call(...args), options);
      },
    },
  },

  reconfiguration: { ...talosReconfiguration, configs: talosConfigs },

  diskGrowth: 'atBoot',

  async removeEtcdMember(removal, activity) {
    if (removal.guest) await leaveByItself(removal.guest, activity);
    await removeMember(removal, activity);
  },
};
