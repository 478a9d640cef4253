// An existing cluster that a second spec joins and then takes over.
import { nodePath } from '../../src/kubernetes/nodes';
import { changePower } from '../../src/proxmox/guests';
import { example, startWorld } from './world';

export const OLD_CP = 'old-cp-1';
export const OLD_WORKER = 'old-general-1';
export const CP = 'new-cp-1';
export const WORKER = 'new-general-1';

const networkFrom = (first) => ({
  addresses: `192.0.2.${first}-192.0.2.${first + 9}/24`,
  gateway: '192.0.2.1',
});

async function invitation(world, distribution) {
  if (distribution === 'k3s') return world.read(OLD_CP, '/var/lib/rancher/k3s/server/token');
  return world.onGuest(OLD_CP, async (shell) => {
    const command = await shell.run(['kubeadm', 'token', 'create', '--print-join-command']);
    const upload = await shell.run(['kubeadm', 'init', 'phase', 'upload-certs', '--upload-certs']);
    return `${command.trim()} --certificate-key ${upload.trim().split('\n').at(-1)}`;
  });
}

export function powerOff(world, name) {
  const { vmid, host, kind } = world.guest(name);
  return world.withSession(({ client }) => changePower(client, { vmid, host, type: kind }, 'stop'));
}

async function foreignCluster(distribution, changesToOld = {}) {
  const world = await startWorld();
  const specOf = (changes) =>
    example(`${distribution}-minimal`, {
      api: undefined,
      controlPlane: { count: 1 },
      workers: { general: { count: 1 } },
      ...changes,
    });
  const old = specOf({
    name: 'old',
    ...changesToOld,
    network: { ...networkFrom(70), ...changesToOld.network },
  });
  await world.apply(old);
  world.env.JOIN_TOKEN = await invitation(world, distribution);
  const own = (changes = {}) =>
    specOf({ name: 'new', ...changes, network: { ...networkFrom(150), ...changes.network } });
  const join = { server: 'https://192.0.2.70:6443', token: { env: 'JOIN_TOKEN' } };

  const deleteNode = (name) => world.withApi(own(), (api) => api.deleteIfPresent(nodePath(name)));

  /** Removes nodes from the old cluster as its administrator would. */
  async function retire(...names) {
    for (const name of names) {
      if (distribution === 'kubeadm')
        await world.onGuest(name, (shell) => shell.run(['kubeadm', 'reset', '--force']));
      await deleteNode(name);
      await powerOff(world, name);
    }
  }

  const etcdMembers = (name) => {
    const { membership } = world.guests.guest(name);
    return [...membership.cluster.etcdMembers.keys()].sort();
  };
  const joined = (changes = {}) => own({ join, ...changes });
  return { world, old, own, joined, retire, deleteNode, etcdMembers };
}

/** Removes the join token from the environment after the join. */
export async function joinedCluster(distribution, changes = {}, changesToOld = {}) {
  const site = await foreignCluster(distribution, changesToOld);
  await site.world.apply(site.joined(changes));
  delete site.world.env.JOIN_TOKEN;
  return site;
}
