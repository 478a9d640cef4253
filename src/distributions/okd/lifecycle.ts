/** What can be changed on a running OKD cluster. It upgrades itself. */
import { major, minor } from 'semver';
import type { KubernetesApi } from '../../kubernetes/api';
import { minorOf } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import type { Hint } from '../../support/hints';
import { printable } from '../../support/lines';
import { MINUTE } from '../../support/wait';
import type { Lifecycle } from '../lifecycle';
import { findCondition, Pending, watch } from './clusterApi';
import { CLUSTER_VERSION, pendingOperators, readClusterVersion } from './operators';
import type { ClusterVersion } from './operators';

const LAST_OF_FOUR = '4.22';
const MINOR_CHANNEL = /^stable-\d+\.\d+$/;
// The channel that the installer sets. Its update service offers no path to 5.0.
const FIRST_CHANNEL = /^stable-scos-\d+$/;
const UPDATE_SERVICE = 'https://updates.okd.io/api/updates/graph';

function mayFollow(from: string, to: string): boolean {
  if (minorOf(from) === LAST_OF_FOUR && minorOf(to) === '5.0') return true;
  return major(from) === major(to) && minor(to) - minor(from) <= 1;
}

function isRequested({ spec, status }: ClusterVersion, version: string): boolean {
  return spec.desiredUpdate?.version === version || status.history?.[0]?.version === version;
}

function notOffered(version: string, { spec, status }: ClusterVersion): SlipwayError {
  const offers = (status.availableUpdates ?? []).map((update) => printable(update.version));
  const others = offers.length > 0 ? `Use ${listInWords(offers, 'or')}, or revert` : 'Revert';
  return new SlipwayError(
    `The channel ${spec.channel} does not offer this cluster an upgrade to ${version}.`,
    {
      evidence: findCondition(status.conditions, 'RetrievedUpdates', 'False')?.message,
      hint: `${others} the version change. \`oc adm upgrade\` can force a release that is not offered; apply again after that.`,
    },
  );
}

/** A channel that the user chose is left unchanged. */
function moveFrom(current: string, channel: string, version: string): object | undefined {
  if (MINOR_CHANNEL.test(current)) return current === channel ? undefined : { channel };
  const needsService = FIRST_CHANNEL.test(current) && major(version) >= 5;
  return needsService ? { channel, upstream: UPDATE_SERVICE } : undefined;
}

/** Requests a release only if the cluster's update service recommends it. */
async function request(version: string, api: KubernetesApi, activity: Activity): Promise<void> {
  const channel = `stable-${minorOf(version)}`;
  // The operator takes a while to fetch a new channel's available updates.
  let offersDue = 0;
  const wait = {
    what: `the cluster to accept the upgrade request for ${version}`,
    minutes: 10,
    hint: [
      'Check the control planes with ',
      { action: 'status' },
      ', then apply again.',
    ] satisfies Hint,
  };
  await watch(wait, activity, async () => {
    const current = await readClusterVersion(api, activity);
    if (isRequested(current, version)) return;
    const offer = current.status.availableUpdates?.find((update) => update.version === version);
    const change = (spec: object): Promise<void> =>
      api.patch(CLUSTER_VERSION, { spec }, activity.signal);
    // An earlier update may have been forced, and this one is not.
    if (offer) return change({ desiredUpdate: { ...offer, force: false } });
    const move = moveFrom(current.spec.channel ?? '', channel, version);
    if (move) {
      await change(move);
      offersDue = Date.now() + 5 * MINUTE;
    }
    if (Date.now() >= offersDue) throw notOffered(version, current);
    return new Pending(`it is fetching the available updates in ${channel}`);
  });
}

/** Otherwise the operator would keep retrying the request, and could upgrade unexpectedly. */
async function withdraw(
  version: string,
  reason: string,
  api: KubernetesApi,
  activity: Activity,
): Promise<never> {
  await api.patch(CLUSTER_VERSION, { spec: { desiredUpdate: null } }, activity.signal);
  throw new SlipwayError(
    `The cluster refused to upgrade to ${version}, so Slipway withdrew the request.`,
    {
      evidence: reason,
      hint: 'Fix the reported problem and apply again, or revert the version change.',
    },
  );
}

async function awaitUpgrade(
  version: string,
  api: KubernetesApi,
  activity: Activity,
): Promise<void> {
  const wait = {
    what: `the cluster to reach ${version}`,
    minutes: 240,
    hint: 'The upgrade continues by itself, and `oc adm upgrade` shows its progress. Apply again to keep waiting.',
  };
  await watch(wait, activity, async () => {
    const current = await readClusterVersion(api, activity);
    const { conditions, history } = current.status;
    if (history?.[0]?.version === version) return pendingOperators(api, current, activity);
    const refusal = findCondition(conditions, 'ReleaseAccepted', 'False')?.message;
    if (refusal?.includes(`version="${version}"`)) return withdraw(version, refusal, api, activity);
    return new Pending('it is checking the release');
  });
}

export const okdLifecycle: Lifecycle = {
  unsupportedChanges: {
    controlPlanes:
      "OKD's etcd operator manages the control planes, and Slipway does not add, remove or replace one.",
    apiAddress: "OKD's DNS records and every node depend on the API address.",
    sshKeys:
      "OKD keeps its nodes' keys in the MachineConfigs 99-master-ssh and 99-worker-ssh. Edit those with kubectl.",
    firstBootSettings: "OKD's Machine Config Operator manages the OS of its nodes.",
  },

  settings: {
    fixed: ({ network }) => ({ 'network.domain': network.domain }),
  },

  diskGrowth: 'never',

  upgrades: {
    mayFollow,

    async byOperator({ version }, api, activity) {
      await request(version, api, activity);
      await awaitUpgrade(version, api, activity);
    },
  },
};
