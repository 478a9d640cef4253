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
// What the installer sets up. That service has no way to 5.0.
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
  const others = offers.length > 0 ? `Use ${listInWords(offers, 'or')}, or put` : 'Put';
  return new SlipwayError(`The cluster is not offered ${version} in the channel ${spec.channel}.`, {
    evidence: findCondition(status.conditions, 'RetrievedUpdates', 'False')?.message,
    hint: `${others} the version back. \`oc adm upgrade\` can force a release that is not offered; apply again after that.`,
  });
}

/** A channel of the user's own choice stays. */
function moveFrom(current: string, channel: string, version: string): object | undefined {
  if (MINOR_CHANNEL.test(current)) return current === channel ? undefined : { channel };
  const needsService = FIRST_CHANNEL.test(current) && major(version) >= 5;
  return needsService ? { channel, upstream: UPDATE_SERVICE } : undefined;
}

/** Only a release that the cluster's update service recommends is asked for. */
async function request(version: string, api: KubernetesApi, activity: Activity): Promise<void> {
  const channel = `stable-${minorOf(version)}`;
  // The operator takes a while to fetch the offers of another channel.
  let offersDue = 0;
  const wait = {
    what: `the cluster to take the request for ${version}`,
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
    return new Pending(`it is fetching the offers of ${channel}`);
  });
}

/** The operator would try a refused request for ever, and start the upgrade when nobody expects it. */
async function withdraw(
  version: string,
  reason: string,
  api: KubernetesApi,
  activity: Activity,
): Promise<never> {
  await api.patch(CLUSTER_VERSION, { spec: { desiredUpdate: null } }, activity.signal);
  throw new SlipwayError(
    `The cluster refuses to upgrade to ${version}, so the request was withdrawn.`,
    {
      evidence: reason,
      hint: 'Fix what it names and apply again, or put the version back.',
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
    hint: 'It goes on by itself, and `oc adm upgrade` shows how far it is. Apply again to go on waiting.',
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
    apiAddress: "OKD's DNS records and every node depend on that.",
    sshKeys:
      "OKD keeps its nodes' keys in the MachineConfigs 99-master-ssh and 99-worker-ssh. Edit those with kubectl.",
    firstBootSettings: "OKD's machine config operator owns the system of its nodes.",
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
