/** Compares a node's configs with those that the plan would write. */
import { stringify } from 'yaml';
import type { Cluster } from '../../../distributions/distribution';
import type { NodeConfig } from '../../../distributions/nodeConfigs';
import { maskedDifferences, maskedSides, withUnmasked } from '../../../machines/maskedDifferences';
import { addressOf, type MachineRecord } from '../../../machines/record';
import { MASKED } from '../../../machines/system';
import { datastoreKind } from '../../../services/datastore';
import { replaceSecrets } from '../../../spec/secrets';
import { uniqueBy } from '../../../support/collections';
import { disruptionsOf, type CurrentSettings, type HandEdit } from '../../model/changes';
import {
  isAsLeft,
  isEmpty,
  keysEditedByHand,
  proofByDigests,
  proofByRawSettings,
} from '../../model/configDigests';
import { knownAddress, type ClusterScope } from '../../model/machines';
import { secretKeysIn, storedRecords } from '../../model/secretKeys';
import type { ReadJob } from './job';

function maskedCluster({ cluster, joinTarget }: ClusterScope): Cluster {
  const { spec } = cluster;
  return {
    ...cluster,
    spec: replaceSecrets(spec, [], () => MASKED),
    apiAddress: spec.api.address ?? (joinTarget && knownAddress(joinTarget)) ?? '',
    datastore: datastoreKind(spec) && { url: MASKED },
  };
}

/** Sorted, so that two sides differ only where their values do. */
function toYaml(config: unknown): string {
  return stringify(config ?? {}, {
    sortMapEntries: true,
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
}

/** An unfinished run may have written a config without recording that. */
function mayBeAhead({ unfinished = [] }: MachineRecord): boolean {
  return unfinished.includes('settings') || unfinished.includes('upgrade');
}

async function handEditOf(
  { scope, guest: { record } }: ReadJob,
  config: NodeConfig,
  wanted: unknown,
): Promise<HandEdit[]> {
  const { name, isShared, ownKeys } = config;
  const records = isShared ? storedRecords(scope) : [record];
  const digests = records.flatMap(({ configs }) => configs?.[name] ?? []);
  const isRecorded = digests.length > 0;
  const proves = isRecorded
    ? proofByDigests(digests)
    : ownKeys && proofByRawSettings(record.digests.distribution, ownKeys);
  if (!proves || records.some(mayBeAhead) || (await isAsLeft(config, proves))) return [];
  const keys = wanted ? await keysEditedByHand(config, wanted, proves) : [];
  // Raw settings cannot always be distinguished from Slipway's, so report only proven edits.
  return keys && (isRecorded || keys.length > 0) ? [{ config: name, keys, isShared }] : [];
}

export async function compareNodeConfigs(job: ReadJob): Promise<Partial<CurrentSettings>> {
  const { scope, desired, guest, api, activity } = job;
  const { distribution, cluster } = scope;
  const configs = distribution.lifecycle?.reconfiguration?.configs;
  const disruptions = disruptionsOf(desired);
  const reconfigures = disruptions.includes('settings');
  const mayTellOfEdits = disruptions.includes('upgrade') && guest.record.configs !== undefined;
  if (!configs || !(reconfigures || mayTellOfEdits)) return {};

  const machine = { ...desired.machine, address: addressOf(guest.record) };
  const source = { node: { ...guest, machine }, api, activity };
  // An upgrade does not overwrite a shared config.
  const has = (await configs.read(source)).filter(
    ({ followsUpgrades, isShared }) => reconfigures || (followsUpgrades && !isShared),
  );
  if (has.length === 0) return {};
  const wanted = await configs.wanted(maskedCluster(scope), has, source);
  const edits = has.map((config) => {
    const { name, content } = config;
    return handEditOf(job, config, wanted[name] && withUnmasked(wanted[name], content));
  });
  const handEdits = (await Promise.all(edits)).flat();
  // The text of a file that is not YAML could hold any secret.
  if (has.some(({ key, content }) => key && typeof content === 'string')) return { handEdits };

  const secretKeys = secretKeysIn(cluster.spec, storedRecords(scope));
  const changed = has.flatMap(({ name, key, content }) => {
    const all = key ? maskedDifferences(content, wanted[name], key, secretKeys) : [];
    const details = all.filter(({ from, to }) => !isEmpty(from) || !isEmpty(to));
    if (details.length === 0) return [];
    const { from, to } = maskedSides(content, wanted[name], secretKeys);
    return { details, file: { name, from: toYaml(from), to: toYaml(to) } };
  });
  const details = changed.flatMap((config) => config.details);
  return {
    handEdits,
    details: { distributionSettings: uniqueBy(details, ({ key }) => key) },
    files: changed.map(({ file }) => file),
  };
}
