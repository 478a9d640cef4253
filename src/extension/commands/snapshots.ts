import { readWherever } from '../../proxmox/locate';
import * as snapshots from '../../proxmox/snapshots';
import { CancelledError, SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { actOn, confirmFor, subjectOf } from '../guests/act';
import { guestsFor, isNoTemplate } from '../guests/choose';
import { isOn } from '../inventory/guestText';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { ask, choose, chooseMany, type Choice } from '../ui/prompts';

function askMemory(title: string): Promise<boolean> {
  return choose(title, 'What should the snapshot of a running VM include?', [
    { label: 'Disks only', description: 'a rollback boots the VM from its disks', value: false },
    { label: 'Disks and memory', description: 'a rollback resumes the VM', value: true },
  ]);
}

export async function takeSnapshot(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Take Snapshot', fits: isNoTemplate, isMany: true };
  const nodes = await guestsFor(services, argument, wanted);
  const title = `Snapshot of ${subjectOf(nodes)}`;
  const name = await ask({
    title,
    prompt: 'Enter a name for the snapshot.',
    placeholder: 'before-upgrade',
    accept(text) {
      const problem = snapshots.snapshotNameProblem(text.trim());
      if (problem) throw new SlipwayError(problem);
      return text.trim();
    },
  });
  const hasRunningVm = nodes.some(({ guest }) => guest.type === 'qemu' && isOn(guest));
  const withMemory = hasRunningVm && (await askMemory(title));
  await actOn(services, nodes, {
    doing: 'Snapshotting',
    run: (client, guest, options) => {
      const snapshot = { name, withMemory: withMemory && isOn(guest) };
      return snapshots.createSnapshot(client, guest, snapshot, options);
    },
  });
  inform(services.log, `Took the snapshot ${name} of ${subjectOf(nodes)}.`);
}

/** The first guest's snapshots whose names also exist on every other guest. */
async function commonSnapshots(
  { connections }: Services,
  nodes: GuestNode[],
): Promise<snapshots.Snapshot[]> {
  const [first = [], ...others] = await withProgress('Reading snapshots', ({ signal }) => {
    const lists = nodes.map(async ({ connection, guest }) => {
      const { client } = await connections.session(connection);
      return readWherever(
        client,
        guest,
        (ref) => snapshots.listSnapshots(client, ref, signal),
        signal,
      );
    });
    return Promise.all(lists);
  });
  return first.filter(({ name }) => others.every((list) => list.some((s) => s.name === name)));
}

function choiceOf(snapshot: snapshots.Snapshot): Choice<string> {
  const { name, takenAt, hasMemory, isCurrent, isIncomplete, description } = snapshot;
  const facts = [
    takenAt.toLocaleString(),
    hasMemory && 'with memory',
    isCurrent && 'parent of the current state',
    isIncomplete && 'incomplete',
  ];
  return {
    label: name,
    description: facts.filter(Boolean).join(', '),
    detail: description.replaceAll('\n', ' '),
    value: name,
  };
}

/** Ends the command if there is no snapshot to choose. */
async function snapshotsFor(
  services: Services,
  argument: unknown,
  title: string,
): Promise<{ nodes: GuestNode[]; choices: Choice<string>[] }> {
  const nodes = await guestsFor(services, argument, { title, fits: isNoTemplate, isMany: true });
  const choices = (await commonSnapshots(services, nodes)).map(choiceOf);
  if (choices.length > 0) return { nodes, choices };
  const lack = nodes.length > 1 ? 'have no snapshot name in common' : 'has no snapshots';
  const offer = { title: 'Take Snapshot', run: () => takeSnapshot(services, nodes) };
  inform(services.log, `${subjectOf(nodes)} ${lack}.`, [offer]);
  throw new CancelledError();
}

async function rollBack(services: Services, nodes: GuestNode[], name: string): Promise<void> {
  const consequence = `All changes since the snapshot ${name} will be lost, including those on persistent volumes that were attached when it was taken. Running guests will be stopped and started again.`;
  await confirmFor(nodes, 'Roll Back', consequence);
  await actOn(services, nodes, {
    doing: 'Rolling back',
    run: (client, guest, options) =>
      snapshots.rollBackSnapshot(client, guest, { name, start: isOn(guest) }, options),
  });
  inform(services.log, `Rolled ${subjectOf(nodes)} back to ${name}.`);
}

async function remove(services: Services, nodes: GuestNode[], ...names: string[]): Promise<void> {
  const what = `the ${names.length > 1 ? 'snapshots' : 'snapshot'} ${listInWords(names)} of ${subjectOf(nodes)}`;
  const consequence = 'This cannot be undone. The current state and other snapshots are kept.';
  await confirmFor(nodes, 'Delete', consequence, what);
  await actOn(services, nodes, {
    doing: 'Deleting a snapshot of',
    state: 'deleting a snapshot',
    async run(client, guest, options) {
      for (const name of names) await snapshots.deleteSnapshot(client, guest, name, options);
    },
  });
  inform(services.log, `Deleted ${what}.`);
}

export async function showSnapshots(services: Services, argument: unknown): Promise<void> {
  const { nodes, choices } = await snapshotsFor(services, argument, 'Show Snapshots');
  const subject = subjectOf(nodes);
  const name = await choose(
    `Snapshots of ${subject}`,
    'Choose a snapshot to roll back to or delete',
    choices,
  );
  const act = await choose(`Snapshot ${name} of ${subject}`, 'Choose what to do', [
    { label: 'Roll Back', icon: 'discard', value: rollBack },
    { label: 'Delete', icon: 'trash', value: remove },
  ]);
  await act(services, nodes, name);
}

export async function rollBackSnapshot(services: Services, argument: unknown): Promise<void> {
  const { nodes, choices } = await snapshotsFor(services, argument, 'Roll Back to Snapshot');
  const name = await choose(`Roll Back ${subjectOf(nodes)}`, 'Choose a snapshot', choices);
  await rollBack(services, nodes, name);
}

export async function deleteSnapshots(services: Services, argument: unknown): Promise<void> {
  const { nodes, choices } = await snapshotsFor(services, argument, 'Delete Snapshots');
  const title = `Delete Snapshots of ${subjectOf(nodes)}`;
  const names = await chooseMany(title, 'Choose snapshots', choices);
  if (names.length > 0) await remove(services, nodes, ...names);
}
