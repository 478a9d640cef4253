import { parse } from 'yaml';
import { z } from 'zod';
import { pointName } from '../../machines/hostsFile';
import { installOverSsh } from '../../machines/prepareOverSsh';
import type { Shell } from '../../machines/shell';
import { startUnit } from '../../machines/systemd';
import type { Activity } from '../../support/activity';
import { messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { apiName } from '../endpoint';
import type { Lifecycle } from '../lifecycle';
import { k3sConfig } from './config';
import { updateDatastore } from './datastore';
import { serviceName } from './descriptor';
import { blockServers } from './fence';
import { k3sProgram, PROGRAM } from './install';
import { k3sRuntime } from './registries';
import { k3sConfigs } from './nodeConfigs';
import { concealToken, CONFIG, startWith } from './service';
import { k3sTakeover } from './takeover';

const ETCD_DATA = '/var/lib/rancher/k3s/server/db/etcd/member';

// Changing one of these would make a node lose its data, or permanently disagree with the others.
const FIXED_KEYS = [
  ...['snapshotter', 'secrets-encryption'],
  ...['cluster-dns', 'cluster-domain', 'flannel-backend'],
];

const membershipSchema = z.object({ server: z.string().optional(), token: z.string().optional() });

/** The token that the node joined with. The node that initialized the cluster has none. */
async function joinToken(shell: Shell): Promise<string | undefined> {
  const text = await shell.readFile(CONFIG);
  try {
    const { server, token } = membershipSchema.parse(parse(text));
    return server && token;
  } catch {
    // The parser's message could quote the token.
    throw new SlipwayError(`${CONFIG} on ${shell.machine} is not a valid k3s config.`, {
      hint: 'Repair that file or replace the machine, then apply again.',
    });
  }
}

/** The machine may be hung, since that is a common reason to replace it. */
function answers(shell: Shell, activity: Activity): Promise<boolean> {
  return shell.run(['true']).then(
    () => true,
    (error: unknown) => {
      throwIfCancelled(activity.signal);
      activity.log(messageOf(error));
      return false;
    },
  );
}

async function refuseUnseenMember(shell: Shell): Promise<void> {
  if (!(await shell.exists(PROGRAM)) || !(await shell.exists(ETCD_DATA))) return;
  throw new SlipwayError(
    `${shell.machine} has joined etcd but has no Node object, which k3s needs to remove the etcd member.`,
    {
      hint: 'Apply again once `kubectl get nodes` lists the machine. If you stop it now, etcd could lose quorum.',
    },
  );
}

export const k3sLifecycle: Lifecycle = {
  settings: {
    fixed({ k3s }) {
      return Object.fromEntries(
        FIXED_KEYS.map((key) => [key, k3s.agentConfig[key] ?? k3s.config[key]]),
      );
    },
  },

  blockControlPlanes: blockServers,
  updateDatastore,
  takeover: k3sTakeover,
  mayBeEtcdMember: ({ shell }) => shell.exists(ETCD_DATA),

  // k3s removes the etcd member when its Node is deleted. The server then exits, and would rejoin
  // if it could restart. Stopping it first would make a two-member etcd lose quorum.
  async removeEtcdMember({ guest, isRegistered }, activity) {
    if (!guest) return;
    if (!(await answers(guest.shell, activity))) return 'may-rejoin';
    if (!isRegistered) await refuseUnseenMember(guest.shell);
    await guest.shell.run(['rm', '-f', PROGRAM]);
  },

  reconfiguration: {
    configs: k3sConfigs,

    async apply({ cluster, node, activity }) {
      const token = await joinToken(node.shell);
      if (token) concealToken(token, activity);
      await pointName(node.shell, apiName(cluster), cluster.apiAddress);
      await startWith(node, k3sConfig(cluster, node.machine, token), activity);
    },
  },

  runtime: k3sRuntime,

  upgrades: {
    async node({ cluster, node: { machine, shell }, activity, commit }) {
      await installOverSsh(shell, cluster.spec, machine, {
        programs: [k3sProgram(cluster, machine)],
      });
      await commit();
      await startUnit(shell, serviceName(machine.role), activity);
    },
  },
};
