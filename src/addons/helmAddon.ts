/** What the add-ons that are Helm releases have in common. */
import type { Problem, RawConfig } from '../spec/model';
import type { Activity } from '../support/activity';
import { digestOf } from '../support/config';
import { SlipwayError } from '../support/errors';
import { HELM } from '../tools/helm';
import type { Addon, AddonTarget } from './addon';
import { isDeployed, readRevision, type Revision } from './helm/history';
import { installRelease, type Release } from './helm/release';
import type { ChartSource } from './helm/source';
import { NO_SECRETS } from './secretTexts';
import {
  encryptedLayers,
  hasUnreadFiles,
  maskedValues,
  revealValues,
  valueSecrets,
  writtenValues,
  type UserValues,
} from './values';

/** A release whose `values` are Slipway's own. The user's values override them. */
export interface WantedRelease extends Release, UserValues {
  /** The version in `source` is only Slipway's default, so a running release keeps its version. */
  isBuiltIn?: boolean;
  /** The dotted keys of `values` that are known only when it is installed. */
  lateKeys?: string[];
  /** Refuses an unsupported upgrade between two versions of the chart. */
  checkUpgrade?: (from: string, to: string) => Problem | undefined;
}

export function versionOf(source: ChartSource): string | undefined {
  return 'version' in source ? source.version : undefined;
}

/** Undefined for the newest version, and for a chart that is a file. */
export function wantedVersion(release: WantedRelease, running?: Revision): string | undefined {
  const keeps = release.isBuiltIn && isDeployed(running);
  const kept = keeps ? running.chart.metadata.version : undefined;
  return (
    versionOf(release.source) && (release.settings.version ?? kept ?? versionOf(release.source))
  );
}

function atVersion(source: ChartSource, version: string | undefined): ChartSource {
  return 'version' in source ? { ...source, version } : source;
}

export function upgradeProblem(release: WantedRelease, running?: Revision): Problem | undefined {
  const from = isDeployed(running) ? running.chart.metadata.version : undefined;
  const to = wantedVersion(release, running);
  return from && to ? release.checkUpgrade?.(from, to) : undefined;
}

/** `own` replaces the values that the plan knew. */
export async function installWanted(
  target: AddonTarget,
  release: WantedRelease,
  activity: Activity,
  own: RawConfig = release.values,
): Promise<void> {
  const running = release.isBuiltIn
    ? await readRevision(target.api, release, activity.signal)
    : undefined;
  // Check again, because the cluster may have been stopped when the plan was created.
  const refusal = upgradeProblem(release, running);
  if (refusal) throw new SlipwayError(refusal.message);
  const source = atVersion(release.source, wantedVersion(release, running));
  const { values } = revealValues(own, release, target.secrets ?? NO_SECRETS);
  await installRelease(target, { ...release, source, values }, activity);
}

/** A built-in add-on's digest. If the user sets no version or values, it covers only `inputs`. */
export function builtInDigest(inputs: unknown, { settings }: UserValues): string {
  const values = writtenValues(settings);
  const { version } = settings;
  const encrypted = encryptedLayers(settings);
  const isPlain = !version && !encrypted && Object.keys(values).length === 0;
  return digestOf(isPlain ? inputs : { inputs, version, values, encrypted });
}

export function helmAddon(release: WantedRelease): Omit<Addon, 'name' | 'summary' | 'digest'> {
  const { name, namespace, settings, path } = release;
  const source = atVersion(release.source, wantedVersion(release));
  const values = maskedValues(release.values, settings);
  return {
    phase: 'workload',
    tools: [HELM],
    path,
    once: settings.once,
    secrets: valueSecrets(release),
    isUnread: hasUnreadFiles(settings),
    release,
    contents: { chart: { name, namespace, source, values } },
    install: (target, activity) => installWanted(target, release, activity),
  };
}
