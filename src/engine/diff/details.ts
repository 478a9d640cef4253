/** The old and new value of each changed key. Old values that were not read are unknown. */
import { writtenMetadata } from '../../kubernetes/labelsAndTaints';
import { CHANGED_SECRET, maskedDifferences } from '../../machines/maskedDifferences';
import { MASKED } from '../../machines/system';
import { formatPath } from '../../spec/problems';
import { differences, UNKNOWN, type Detail } from '../../support/differences';
import { mutableChanges, type MutableChange, type MutableSetting } from '../model/changes';
import { isSystemSetting } from '../model/firstBootSettings';
import { secretsGivenTo } from '../model/givenSecrets';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import { secretKeysIn, storedRecords } from '../model/secretKeys';
import { provenValue, sshKeysDetail, systemDetails } from '../model/systemDetails';

const KEYS: Partial<Record<MutableSetting, string>> = {
  connection: 'proxmox.connection',
  nic: 'net0',
};

/** Formats a size in the spec's notation. */
function sizeOf(mebibytes: number): string {
  return mebibytes % 1024 === 0 ? `${mebibytes / 1024}GiB` : `${mebibytes}MiB`;
}

function valueOf(setting: MutableSetting, value: MutableChange['from']): unknown {
  if (setting === 'memory') return sizeOf(Number(value));
  if (setting === 'disk') return sizeOf(Math.round(Number(value) * 1024));
  return setting === 'tags'
    ? String(value ?? '')
        .split(/[;, ]+/)
        .filter(Boolean)
        .sort()
    : value;
}

function ofApi({ existing, record: wanted }: MatchedMachine): Detail[] {
  const [from, to] = [existing.record, wanted].map(({ role, cluster }) => ({
    address: cluster.apiAddress,
    hostname: role === 'control-plane' ? cluster.apiHostname : undefined,
  }));
  return differences(from, to, 'api');
}

function ofImage(scope: ClusterScope, { existing, record, machine }: MatchedMachine): Detail[] {
  const { image, imageKey = 'image' } = scope.distribution.lifecycle?.settings ?? {};
  const digest = existing.record.digests.image;
  if (!image || digest === record.digests.image) return [];
  const to = image(scope.cluster.spec, machine);
  return maskedDifferences(provenValue(digest, to), to, imageKey);
}

function ofUnreadSettings(
  scope: ClusterScope,
  { existing, record, machine }: MatchedMachine,
): Detail[] {
  if (existing.record.digests.distribution === record.digests.distribution) return [];
  const { spec } = scope.cluster;
  const wanted = scope.distribution.rawSettings(spec, machine);
  return maskedDifferences(
    UNKNOWN,
    wanted,
    spec.distribution,
    secretKeysIn(spec, storedRecords(scope)),
  );
}

/** Details for a setting whose old value is stored only on the machine. */
function ofUnread(
  scope: ClusterScope,
  desired: MatchedMachine,
  setting: MutableSetting,
): Detail[] | undefined {
  if (isSystemSetting(setting))
    return systemDetails(scope, desired, setting, desired.existing.clues);
  if (setting === 'distributionSettings') return ofUnreadSettings(scope, desired);
  if (setting === 'sshKeys') return [sshKeysDetail(scope.cluster.spec, UNKNOWN)];
  if (setting === 'backends') {
    const controlPlanes = scope.desiredMachines.filter(
      ({ machine }) => machine.role === 'control-plane',
    );
    return [
      { key: 'backends', from: UNKNOWN, to: controlPlanes.map(({ machine }) => machine.name) },
    ];
  }
  if (setting !== 'labelsAndTaints') return undefined;
  const wanted: [string, unknown][] = Object.entries(
    writtenMetadata(desired.machine.entry.settings),
  );
  return wanted.map(([key, to]) => ({ key, from: UNKNOWN, to }));
}

function bringsSecret({ setting }: MutableChange, key: string, distribution: string): boolean {
  if (key.startsWith('ssh.')) return setting === 'password';
  if (key.startsWith('mirrors.')) return setting === 'registryLogins';
  return key.startsWith(`${distribution}.`) && setting === 'distributionSettings';
}

/** A secret from a new source replaces an old value, and the plan does not compare the two. */
function ofNewSecrets(
  scope: ClusterScope,
  { machine, existing }: MatchedMachine,
  known: Detail[],
): Detail[] {
  return secretsGivenTo(scope.cluster.spec, scope.distribution, machine)
    .filter(({ use, key }) => use === 'distribution' && !existing.record.digests.secrets?.[key])
    .map(({ path }) => ({ key: formatPath(path), from: UNKNOWN, to: MASKED }))
    .filter(({ key }) => !known.some((detail) => key.startsWith(detail.key)));
}

function ofChange(scope: ClusterScope, desired: MatchedMachine, change: MutableChange): Detail[] {
  const { setting, option, from, to, disk, disruptions = [] } = change;
  const { current, changedSecrets = [] } = desired.existing;
  // In a restore the planner sees each node as reset and stopped, which is not its real state.
  if (desired.existing.rejoins && (setting === 'stage' || setting === 'power')) return [];
  // A node's entire config is rewritten, whichever setting caused the change.
  const ofConfig =
    (disruptions.includes('settings') && current?.details.distributionSettings) || [];
  if (disk)
    return [{ key: 'extraDisks', to: { size: sizeOf(disk.sizeGiB * 1024), mount: disk.mount } }];
  const added = change.nic && { key: `nics.${change.nic.network}`, to: change.nic.addresses };
  if (added) return [added, ...ofConfig];
  const secrets = changedSecrets.filter((key) =>
    bringsSecret(change, key, scope.cluster.spec.distribution),
  );
  const own =
    current?.details[setting] ??
    ofUnread(scope, desired, setting) ??
    differences(
      valueOf(setting, from),
      valueOf(setting, to),
      option ? `vm.${option}` : (KEYS[setting] ?? setting),
    );
  return [
    ...secrets.map((key) => ({ key, from: MASKED, to: CHANGED_SECRET })),
    ...(setting === 'distributionSettings' ? ofApi(desired) : []),
    ...own,
    ...(setting === 'distributionSettings' ? ofNewSecrets(scope, desired, own) : []),
    ...(setting === 'version' ? ofImage(scope, desired) : []),
    ...ofConfig,
  ];
}

export function addDetails(scope: ClusterScope): void {
  for (const desired of matchedIn(scope)) {
    for (const change of mutableChanges(desired)) change.details = ofChange(scope, desired, change);
  }
}
