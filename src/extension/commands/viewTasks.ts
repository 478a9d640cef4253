import { findGuest } from '../../machines/access/guest';
import type { ProxmoxClient } from '../../proxmox/client';
import { TaskFailedError } from '../../proxmox/errors';
import { listRecentTasks, type ListedTask } from '../../proxmox/taskHistory';
import { readTaskLog, waitForTask } from '../../proxmox/tasks';
import { describeTask } from '../../proxmox/upid';
import { guestChoices, hostChoices, readAll, type HostTarget } from '../guests/choose';
import { titleOf } from '../inventory/guestText';
import { nodesOf, type GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { choose } from '../ui/prompts';

type Owner = GuestNode | HostTarget;

const ICONS: Record<ListedTask['state'], string> = {
  running: 'loading~spin',
  ok: 'pass',
  warnings: 'warning',
  failed: 'error',
};

async function chooseOwner(services: Services): Promise<Owner> {
  const listed = await readAll(services);
  const choices = [...hostChoices(services, listed), ...guestChoices(services, listed, () => true)];
  return choose<Owner>('View Recent Tasks', 'Choose a host or a guest', choices);
}

async function showLog(services: Services, client: ProxmoxClient, task: ListedTask): Promise<void> {
  const document = await services.documents.show({
    title: `Log of ${describeTask(task)}`,
    scope: task.upid,
    language: 'log',
    lines: [],
  });
  const { closed: signal, append } = document;
  if (task.state !== 'running') {
    return (await readTaskLog(client, task, 0, signal)).forEach((line) => append(line));
  }
  await waitForTask(client, task.upid, { signal, onLog: append }).catch((error: unknown) => {
    // The last line of the log already reports a failed task.
    if (!(error instanceof TaskFailedError)) throw error;
  });
}

export async function viewTasks(services: Services, argument: unknown): Promise<void> {
  const owner: Owner = nodesOf(['guest', 'host'], argument)[0] ?? (await chooseOwner(services));
  const session = await services.connections.session(owner.connection);
  const { client } = session;
  const name = 'guest' in owner ? titleOf(owner.guest) : owner.host.name;
  const { where, tasks } = await withProgress(
    `Reading the tasks of ${name}`,
    async ({ signal }) => {
      const where =
        'guest' in owner
          ? await findGuest(session, String(owner.guest.vmid), signal)
          : { host: owner.host.name };
      return { where, tasks: await listRecentTasks(client, where, signal) };
    },
  );
  if (tasks.length === 0) {
    return inform(
      services.log,
      `${where.host} has no recent tasks for ${name} that the Proxmox user or token can see.`,
    );
  }
  const choices = tasks.map((task) => ({
    label: `${task.type} ${task.id}`.trim(),
    description: `${task.startedAt.toLocaleString()} · ${task.user} · ${task.result ?? 'running'}`,
    icon: ICONS[task.state],
    value: task,
  }));
  const task = await choose(`Recent Tasks of ${name}`, 'Choose a task to see its log', choices);
  await showLog(services, client, task);
}
