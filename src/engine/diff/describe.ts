/** Describes a machine's changes as the rows of a plan. */
import { uniqueBy } from '../../support/collections';
import { listInWords } from '../../support/format';
import {
  changesTo,
  configChanges,
  disruptionsOf,
  hasChange,
  mutableChanges,
  type MutableChange,
  type MutableSetting,
} from '../model/changes';
import { SYSTEM_SETTINGS } from '../model/firstBootSettings';
import { guestLabel, matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import type { Change } from '../model/plan';

const SETUP: MutableSetting[] = ['stage', 'power', 'tags', 'startOnBoot', 'backends', 'sshKeys'];

function summariesOf(changes: MutableChange[]): string[] {
  return changes.map(({ summary }) => summary);
}

function detailsOf(changes: MutableChange[]): Pick<Change, 'details'> {
  const all = changes.flatMap(({ details = [] }) => details);
  return all.length > 0
    ? { details: uniqueBy(all, ({ key, to }) => JSON.stringify([key, to])) }
    : {};
}

function row(
  { existing: { record, ref }, machine }: MatchedMachine,
  effect: Change['effect'],
  words: string,
  changes: MutableChange[],
): Change {
  const summary = `${guestLabel(record)} on ${ref.host}: ${words}`;
  return { action: 'update', target: machine.name, summary, effect, ...detailsOf(changes) };
}

/** One row for the machine's remaining setup and its start. */
export function describeSetup(desired: MatchedMachine): Change[] {
  const changes = changesTo(desired, ...SETUP);
  const words = summariesOf(changes);
  const effect = hasChange(desired, 'stage', 'power') ? undefined : 'live';
  return words.length > 0 ? [row(desired, effect, listInWords(words), changes)] : [];
}

function configWords(desired: MatchedMachine, impact: 'live' | 'reboot'): string[] {
  const words = summariesOf(configChanges(desired, impact));
  return words.length > 0 ? [`set ${listInWords(words)}`] : [];
}

function reasonFor(desired: MatchedMachine): string {
  const disruptions = disruptionsOf(desired);
  if (disruptions.includes('reboot')) return 'This takes effect only after a reboot';
  if (disruptions.includes('upgrade')) return 'The node is drained first';
  if (disruptions.join() === 'options')
    return 'The node is drained and rebooted only if Proxmox cannot hot-plug the change';
  const mayReboot = ({ impact, disruptions }: MutableChange): boolean =>
    impact === 'reboot' && disruptions !== undefined;
  if (mutableChanges(desired).some(mayReboot))
    return 'Kubernetes may restart on the node. The node is drained and rebooted only if its operating system needs a reboot';
  if (!disruptions.includes('settings'))
    return 'This restarts the container runtime on the node, but not its pods';
  return 'This restarts Kubernetes on the node, but not its pods';
}

/** One row for the live changes, and one for the changes that need a restart. */
export function describeUpdates(desired: MatchedMachine): Change[] {
  const isLive = ({ impact }: MutableChange): boolean => impact === 'live';
  const disruptions = disruptionsOf(desired);
  const restarts = disruptions.some((disruption) => disruption !== 'cordon');
  const earlier = summariesOf(changesTo(desired, 'unfinished'));
  const inPlace = changesTo(
    desired,
    'disk',
    'extraDisks',
    'nics',
    ...SYSTEM_SETTINGS,
    'labelsAndTaints',
  );
  const live = inPlace.filter(isLive);
  const liveWords = [
    ...configWords(desired, 'live'),
    ...summariesOf(live),
    ...(restarts ? [] : earlier),
  ];
  const software = changesTo(desired, 'version', 'distributionSettings');
  const others = inPlace.filter((change) => !isLive(change));
  const words = [
    ...summariesOf(software),
    ...configWords(desired, 'reboot'),
    ...summariesOf(others),
  ];
  const restart = `${(words.length > 0 ? words : earlier).join('; ')}. ${reasonFor(desired)}`;
  const allLive = [...configChanges(desired, 'live'), ...live];
  const disruptive = [...software, ...configChanges(desired, 'reboot'), ...others];
  return [
    ...(liveWords.length > 0 ? [row(desired, 'live', liveWords.join('; '), allLive)] : []),
    ...changesTo(desired, 'registration').map(({ summary }) =>
      row(desired, 'restart', summary, []),
    ),
    ...(restarts ? [row(desired, 'restart', restart, disruptive)] : []),
    // Only this record correction is listed, because it decides which spec may destroy the cluster.
    ...changesTo(desired, 'connection').map(({ summary, details }): Change => {
      return { action: 'update', target: desired.machine.name, summary, effect: 'live', details };
    }),
  ];
}

/** One row for the whole cluster, although `protect` is stored in every machine's record. */
export function describeProtection(scope: ClusterScope): Change[] {
  const { name, protect } = scope.cluster.spec;
  const existing = matchedIn(scope);
  const isNew = protect && existing.length === 0;
  if (!isNew && !existing.some((desired) => hasChange(desired, 'protect'))) return [];
  const summary = protect
    ? 'Protect the cluster, so that `destroy` is refused'
    : 'Unprotect the cluster, so that it can be destroyed';
  const details = [{ key: 'protect', from: !protect, to: protect }];
  return [{ action: 'update', target: `cluster/${name}`, summary, effect: 'live', details }];
}
