/** A machine's alterations as the rows of a plan: one for what is live, and one for the rest. */
import type { Disruption } from '../../machines/record';
import type { Difference } from '../../machines/settings/disk';
import { listInWords } from '../../support/format';
import { guestLabel } from '../model/machines';
import type { Change } from '../model/plan';
import { gainsAddress, needsSettings, type Alterations } from './machine';

function setting(differences: Difference[]): string[] {
  return differences.length > 0
    ? [`set ${listInWords(differences.map(({ words }) => words))}`]
    : [];
}

function softwareWords({ desired, disruptions }: Alterations): string[] {
  const [has, wanted] = [desired.existing.record.cluster, desired.record.cluster];
  const words: string[] = [];
  if (disruptions.includes('upgrade')) {
    const isSame = has.version === wanted.version;
    words.push(
      isSame ? `install ${has.version} anew` : `upgrade from ${has.version} to ${wanted.version}`,
    );
  }
  if (!disruptions.includes('settings')) return words;
  if (gainsAddress(desired))
    return [...words, `use ${wanted.apiAddress ?? 'the control plane'} for the API`];
  const again = needsSettings(desired) ? '' : ' again';
  return [...words, `apply the ${has.distribution} settings${again}`];
}

function reasonFor(disruptions: Disruption[]): string {
  if (disruptions.includes('reboot')) return 'That counts only after a reboot';
  if (disruptions.includes('upgrade')) return 'The node is drained for that';
  return 'That restarts Kubernetes there, but not its pods';
}

export function describeAlterations(alterations: Alterations): Change[] {
  const { desired, settings, settingsForRestart, growsDisk, labelsAndTaints, disruptions } =
    alterations;
  const { record, ref } = desired.existing;
  const row = (effect: Change['effect'], words: string[], ...more: string[]): Change => {
    const summary = [`${guestLabel(record)} on ${ref.host}: ${words.join('; ')}`, ...more];
    return { action: 'update', target: desired.machine.name, summary: summary.join('. '), effect };
  };
  const restarts = disruptions.some((disruption) => disruption !== 'cordon');
  const growth = growsDisk ? [`grow its disk to ${desired.record.settings.diskGiB} GiB`] : [];
  const growsLive = !alterations.growsAtBoot;
  const live = [
    ...setting(settings),
    ...(growsLive ? growth : []),
    ...(labelsAndTaints ? ['set its labels and taints'] : []),
    ...(disruptions.length > 0 && !restarts ? ['let pods run on it again'] : []),
  ];
  const disruptive = [
    ...softwareWords(alterations),
    ...setting(settingsForRestart),
    ...(growsLive ? [] : growth),
  ];
  if (disruptive.length === 0) disruptive.push('finish an earlier change');
  return [
    ...(live.length > 0 ? [row('live', live)] : []),
    ...(alterations.rejoins
      ? [row('restart', ['reboot it, since Kubernetes has no Node for it'])]
      : []),
    ...(restarts ? [row('restart', disruptive, reasonFor(disruptions))] : []),
  ];
}
