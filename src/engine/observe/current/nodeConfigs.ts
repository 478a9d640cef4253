/** Compares a node's configs with those that the plan would write. */
import type { Cluster } from '../../../distributions/distribution';
import type { NodeConfig } from '../../../distributions/nodeConfigs';
import { maskedDifferences, withUnmasked } from '../../../machines/maskedDifferences';
import { addressOf } from '../../../machines/record';
import { MASKED } from '../../../machines/system';
import { datastoreKind } from '../../../services/datastore';
import { replaceSecrets } from '../../../spec/secrets';
import { uniqueBy } from '../../../support/collections';
import { disruptionsOf, type CurrentSettings, type HandEdit } from '../../model/changes';
import { isAsLeft, isEmpty, keysEditedByHand } from '../../model/configDigests';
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

/** None while an unfinished run may have written the config without recording that. */
function recordedDigests({ scope, desired }: ReadJob, { name, isShared }: NodeConfig): string[] {
  const records = isShared ? storedRecords(scope) : [desired.existing.record];
  const mayBeAhead = records.some(({ unfinished = [] }) =>
    unfinished.some((one) => one === 'settings' || one === 'upgrade'),
  );
  return mayBeAhead ? [] : records.flatMap(({ configs }) => configs?.[name] ?? []);
}

async function handEditOf(job: ReadJob, config: NodeConfig, wanted: unknown): Promise<HandEdit[]> {
  const digests = recordedDigests(job, config);
  if (digests.length === 0 || (await isAsLeft(config, digests))) return [];
  const keys = wanted ? await keysEditedByHand(config, wanted, digests) : [];
  return keys ? [{ config: config.name, keys, isShared: config.isShared }] : [];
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
  // An upgrade keeps what is in a shared config.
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
  const details = has
    .flatMap(({ name, key, content }) =>
      key ? maskedDifferences(content, wanted[name], key, secretKeys) : [],
    )
    .filter(({ from, to }) => !isEmpty(from) || !isEmpty(to));
  return { handEdits, details: { distributionSettings: uniqueBy(details, ({ key }) => key) } };
}
