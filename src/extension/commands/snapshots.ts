import * as snapshots from '../../proxmox/snapshots';
import { SlipwayError } from '../../support/errors';
import { actOn, confirmFor, subjectOf } from '../guests/act';
import { guestsFor, isNoTemplate, isRunning } from '../guests/choose';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { ask, choose } from '../ui/prompts';

function askMemory(title: string): Promise<boolean> {
  return choose(title, 'What should the snapshot of a running VM hold?', [
    { label: 'Disks only', description: 'a rollback boots from them', value: false },
    { label: 'Disks and memory', description: 'a rollback resumes the VM', value: true },
  ]);
}

export async function takeSnapshot(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Take Snapshot', fits: isNoTemplate, isMany: true };
  const nodes = await guestsFor(services, argument, wanted);
  const title = `Snapshot of ${subjectOf(nodes)}`;
  const name = await ask({
    title,
    prompt: 'A name for the snapshot.',
    placeholder: 'before-upgrade',
    accept(text) {
      const problem = snapshots.snapshotNameProblem(text.trim());
      if (problem) throw new SlipwayError(problem);
      return text.trim();
    },
  });
  const hasRunningVm = nodes.some(({ guest }) => guest.type === 'qemu' && isRunning(guest));
  const withMemory = hasRunningVm && (await askMemory(title));
  await actOn(services, nodes, {
    doing: 'Snapshotting',
    run: (client, guest, options) => {
      const snapshot = { name, withMemory: withMemory && isRunning(guest) };
      return snapshots.createSnapshot(client, guest, snapshot, options);
    },
  });
  inform(services.log, `Took the snapshot ${name} of ${subjectOf(nodes)}.`);
}

/** Those that every guest has by name, as the first guest has them. */
async function commonSnapshots(
  { connections }: Services,
  nodes: GuestNode[],
): Promise<snapshots.Snapshot[]> {
  const [first = [], ...others] = await withProgress('Reading snapshots', ({ signal }) => {
    const lists = nodes.map(async ({ connection, guest }) => {
      const { client } = await connections.session(connection);
      return snapshots.listSnapshots(client, guest, signal);
    });
    return Promise.all(lists);
  });
  return first.filter(({ name }) => others.every((list) => list.some((s) => s.name === name)));
}

export async function rollBackSnapshot(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Roll Back to Snapshot', fits: isNoTemplate, isMany: true };
  const nodes = await guestsFor(services, argument, wanted);
  const subject = subjectOf(nodes);
  const choices = (await commonSnapshots(services, nodes)).map((snapshot) => ({
    label: snapshot.name,
    description: `${snapshot.takenAt.toLocaleString()}${snapshot.hasMemory ? ', with memory' : ''}`,
    detail: snapshot.description.replaceAll('\n', ' '),
    value: snapshot.name,
  }));
  if (choices.length === 0) {
    const lack = nodes.length > 1 ? 'have no snapshot name in common' : 'has no snapshots';
    return inform(services.log, `${subject} ${lack}.`);
  }
  const name = await choose(`Roll Back ${subject}`, 'Choose a snapshot', choices);
  const consequence = `Everything since the snapshot ${name} is lost, also on persistent volumes that were attached then. What runs now is stopped, and started again.`;
  await confirmFor(nodes, 'Roll Back', consequence);
  await actOn(services, nodes, {
    doing: 'Rolling back',
    run: (client, guest, options) =>
      snapshots.rollBackSnapshot(client, guest, { name, start: isRunning(guest) }, options),
  });
  inform(services.log, `Rolled ${subject} back to ${name}.`);
}
