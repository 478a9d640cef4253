/** The versions that completion offers. */
import { CHART as CILIUM } from '../../addons/cilium';
import { CHART as CSI } from '../../addons/csi/plugin';
import { VERSION as KUBE_VIP } from '../../addons/kubeVip';
import { CHART as METALLB } from '../../addons/metallb';
import type { Descriptor } from '../../distributions/descriptor';
import { distributionCalled } from '../../distributions/registry';
import { newestKubernetes } from '../../distributions/releases';
import type { Session } from '../../machines/access/session';
import type { Download } from '../../machines/system';
import { downloadText } from '../../net/download';
import { KUBERNETES_VERSIONS, minorOf } from '../../spec/versions';
import { uniqueBy } from '../../support/collections';
import { MINUTE, SECOND } from '../../support/wait';
import type { Offer } from './offers';

const TIMEOUT_MS = 10 * SECOND;
const KEEP_MS = 10 * MINUTE;
const MOST_MINORS = 3;
const DEFAULT = "Slipway's default";

const ADDON_VERSIONS = new Map([
  ['cilium', CILIUM.version],
  ['kubeVip', KUBE_VIP],
  ['metallb', METALLB.version],
  ['proxmoxCsi', CSI.version],
]);

export interface VersionChoices {
  default?: string;
  /** Newest first. */
  minors: string[];
  newest?(minor: string, download: Download): Promise<string>;
}

export function distributionVersions({ name, versions, olderMinors }: Descriptor): VersionChoices {
  const latest = minorOf(versions.default);
  const before = (back: number): string =>
    latest.replace(/\d+$/, (minor) => String(Number(minor) - back));
  return {
    default: versions.default,
    minors: [latest, ...(olderMinors ?? [before(1), before(2)])],
    newest: (minor, download) => distributionCalled(name).releases.newest(minor, download),
  };
}

/** The Kubernetes versions that this distribution version supports and that are released. */
export function kubernetesVersions(descriptor: Descriptor, version?: string): VersionChoices {
  const taken = descriptor.kubernetesMinors?.(version ?? descriptor.versions.default) ?? [];
  const first = Math.max(taken.indexOf(minorOf(KUBERNETES_VERSIONS.default)), 0);
  return { minors: taken.slice(first, first + MOST_MINORS), newest: newestKubernetes };
}

export function addonVersions(addon: string): VersionChoices {
  return { default: ADDON_VERSIONS.get(addon), minors: [] };
}

/** `releases` lists the newest release of each minor version, where it is known. */
export function versionOffers(
  choices: VersionChoices,
  releases: (string | undefined)[] = [],
): Offer[] {
  const ofMinors = choices.minors.flatMap((minor, index) => {
    const release = releases[index];
    return [
      ...(release ? [{ value: release, detail: `currently the newest release of ${minor}` }] : []),
      { value: minor, detail: 'resolves to its newest release' },
    ];
  });
  const usual = choices.default ? [{ value: choices.default, detail: DEFAULT }] : [];
  return uniqueBy([...usual, ...ofMinors], ({ value }) => value);
}

const replies = new WeakMap<Session, Map<string, { text: Promise<string>; expires: number }>>();

/** Caches replies and failures, so that typing does not repeat the download. */
function rememberingDownload(session: Session): Download {
  const known =
    replies.get(session) ?? new Map<string, { text: Promise<string>; expires: number }>();
  replies.set(session, known);
  return (url) => {
    const reply = known.get(url);
    if (reply && reply.expires > Date.now()) return reply.text;
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const text = downloadText(url, { mirror: session.settings.mirror, signal });
    known.set(url, { text, expires: Date.now() + KEEP_MS });
    return text;
  };
}

/** Queries upstream release lists or the user's mirror, but never an address from a spec. */
export function newestReleases(
  session: Session,
  choices: VersionChoices,
): Promise<(string | undefined)[]> {
  const download = rememberingDownload(session);
  return Promise.all(
    choices.minors.map(async (minor) => choices.newest?.(minor, download).catch(() => undefined)),
  );
}
