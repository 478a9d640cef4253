/** Merges the kubeconfig of any guest that runs Kubernetes, or of a file. */
import { descriptors } from '../../distributions/descriptors';
import { serverOf } from '../../engine/observe/clusterAccess';
import {
  readGuestKubeconfig,
  readKubeconfigFile,
  type ClusterAccess,
} from '../../kubernetes/kubeconfig/access';
import { findEarlierName } from '../../kubernetes/kubeconfig/earlierName';
import { mergeKubeconfig } from '../../kubernetes/kubeconfig/merge';
import { checkApi, reachApi, type Reached } from '../../kubernetes/kubeconfig/reach';
import { resolveServer } from '../../kubernetes/kubeconfig/server';
import { addressesOf } from '../../machines/access/addresses';
import { readFirst } from '../../machines/access/fileReaders';
import { fileRoutes, ROUTE_TITLES } from '../../machines/access/fileRoutes';
import { readRunningGuest, type GuestDetails } from '../../machines/access/guest';
import type { Session } from '../../machines/access/session';
import type { Environment } from '../../machines/access/settings';
import { addressOf, isLoopback } from '../../net/address';
import { createDialer } from '../../net/route';
import type { GuestRef } from '../../proxmox/guests';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { describeError, SlipwayError, throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { withKnownRecord } from '../guests';
import { mergeClusterKubeconfig, type MergeChoices, type MergedKubeconfig } from './cluster';

/** The merge happens even if the API does not respond. `undo` reverts it. */
export type CheckedMerge = MergedKubeconfig & Pick<Reached, 'problem'>;

export interface KubeconfigChoices extends MergeChoices {
  /** Overrides the address that Slipway would choose. A URL, a host, or a host and port. */
  server?: string;
}

/** Kubeconfig paths of distributions that Slipway does not install. */
const OTHER_KUBECONFIGS = [
  { title: 'RKE2', kubeconfigPath: '/etc/rancher/rke2/rke2.yaml' },
  { title: 'k0s', kubeconfigPath: '/var/lib/k0s/pki/admin.conf' },
];

async function fetchAccess(
  session: Session,
  guest: GuestDetails,
  user: string | undefined,
  { signal, status }: Activity,
): Promise<ClusterAccess> {
  const known = [...descriptors, ...OTHER_KUBECONFIGS].filter((one) => one.kubeconfigPath);
  const paths = known.flatMap(({ kubeconfigPath }) => kubeconfigPath ?? []);
  const titles = known.map(({ title }) => title);
  const { ssh, proxmox } = fileRoutes(session, guest.ref.type, { user, signal });
  const failures: string[] = [];
  const errors: unknown[] = [];
  for (const route of [proxmox, ssh]) {
    const title = ROUTE_TITLES[route.name];
    status(`Reading the kubeconfig of ${guest.name} through ${title}`);
    let found;
    try {
      found = await readFirst(await route.open(guest), paths);
    } catch (error) {
      throwIfCancelled(signal);
      errors.push(error);
      failures.push(`Through ${title}: ${describeError(error)}`);
      continue;
    }
    if (found) return readGuestKubeconfig(found.text, `${found.file} on ${guest.name}`);
    throw new SlipwayError(`${guest.name} has no kubeconfig for ${listInWords(titles, 'or')}.`, {
      evidence: `Looked for:\n${paths.join('\n')}`,
      hint: 'Choose a control-plane node, because workers have no admin kubeconfig.',
    });
  }
  throw new SlipwayError(`Cannot read the kubeconfig of ${guest.name}.`, {
    evidence: failures.join('\n'),
    cause: new AggregateError(errors),
    hint: 'Fix one of these access methods, or copy the kubeconfig to this computer and merge that file.',
  });
}

/** The file's own address may be a virtual IP, so it is tried first unless it is local. */
async function serversOf(
  session: Session,
  guest: GuestDetails,
  access: ClusterAccess,
  signal?: AbortSignal,
): Promise<[string, ...string[]]> {
  const own = (guest.record && serverOf(guest.record)) ?? resolveServer(access.server);
  const { host } = addressOf(new URL(own));
  const isLocal = isLoopback(host) || host === '0.0.0.0' || host === '::';
  const addresses = await addressesOf(session, guest, signal);
  const others = addresses.map((address) => resolveServer(own, address));
  const [first, ...rest] = new Set(isLocal ? others : [own, ...others]);
  if (first) return [first, ...rest];
  throw new SlipwayError(`Proxmox reports no address for ${guest.name}.`, {
    hint: 'Specify the address of its Kubernetes API.',
  });
}

async function mergeReached(
  { access, problem }: Reached,
  choices: MergeChoices & { name: string },
  env: Environment,
  { signal, status }: Activity,
): Promise<CheckedMerge> {
  // `access` already contains the chosen server.
  const options = { ...choices, server: undefined, access, env, signal, onWait: status };
  return { ...(await mergeKubeconfig(options)), problem };
}

/** Merges the kubeconfig of a Slipway cluster, and checks that its API responds. */
export async function mergeCheckedCluster(
  session: Session,
  cluster: ClusterIdentity,
  choices: MergeChoices,
  activity: Activity,
): Promise<CheckedMerge> {
  const merged = await mergeClusterKubeconfig(session, cluster, choices, activity);
  activity.status(`Checking that ${merged.server} responds`);
  const problem = await readKubeconfigFile(merged.file, merged.context).then(
    (access) => checkApi(access, session.guestDialer, activity.signal),
    describeError,
  );
  return { ...merged, problem };
}

/**
 * The context keeps its earlier name. Otherwise it is named after the guest, or after the cluster
 * if the guest is a Slipway machine.
 */
export async function mergeGuestKubeconfig(
  session: Session,
  target: GuestRef,
  choices: KubeconfigChoices & { user?: string },
  activity: Activity,
): Promise<CheckedMerge> {
  const { signal } = activity;
  const guest = withKnownRecord(await readRunningGuest(session, target, signal));
  const { record } = guest;
  if (record && !choices.server) {
    try {
      const cluster = { name: record.cluster.name, machineNames: [guest.name] };
      return await mergeCheckedCluster(session, cluster, choices, activity);
    } catch (error) {
      // If this computer lacks the cluster's SSH key, the guest agent can still read the file.
      throwIfCancelled(signal);
      if (record.role !== 'control-plane' || !record.ssh) throw error;
    }
  }

  const { env, route } = session.settings;
  const access = await fetchAccess(session, guest, choices.user, activity);
  const servers: [string, ...string[]] = choices.server
    ? [resolveServer(access.server, choices.server)]
    : await serversOf(session, guest, access, signal);
  activity.status('Checking that the Kubernetes API responds');
  const routed = { ...access, proxyUrl: route.guestProxy };
  const reached = await reachApi(routed, servers, session.guestDialer, signal);
  if (route.jumpHost && !route.guestProxy) {
    activity.warn(`kubectl does not use the jump host to reach ${reached.access.server}.`);
  }
  const usual = { ...choices, name: record?.cluster.name ?? guest.name, env };
  const name =
    choices.name ?? (await findEarlierName({ ...usual, access: reached.access })) ?? usual.name;
  return mergeReached(reached, { ...choices, name }, env, activity);
}

/** Merges a file's current context, without Proxmox. The check uses the same route as kubectl. */
export async function mergeKubeconfigFile(
  file: string,
  choices: KubeconfigChoices & { name: string },
  env: Environment,
  activity: Activity,
): Promise<CheckedMerge> {
  const access = await readKubeconfigFile(file);
  const server = resolveServer(access.server, choices.server);
  activity.status(`Checking that ${server} responds`);
  const isSocks = /^socks/i.test(access.proxyUrl ?? '');
  const reached = isSocks
    ? {
        access: { ...access, server },
        problem: `${server} was not checked, because it uses a SOCKS proxy.`,
      }
    : await reachApi(
        access,
        [server],
        createDialer({ guestProxy: access.proxyUrl }),
        activity.signal,
      );
  return mergeReached(reached, choices, env, activity);
}
