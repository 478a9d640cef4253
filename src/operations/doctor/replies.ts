/** Checks that Proxmox's replies have the form that Slipway's client expects. */
import { isUnlisted, placeOf } from '../../engine/observe/files';
import { listInterfaces } from '../../proxmox/agent';
import type { Params } from '../../proxmox/client';
import { isVmidFree, nextVmid, onlineHosts, type Guest } from '../../proxmox/cluster';
import { findConfig, getConfig, getStatus, guestPath } from '../../proxmox/guestState';
import { listPciMappings } from '../../proxmox/mappings';
import { listFingerprints, listPveNodes } from '../../proxmox/pveNodes';
import { apiPath } from '../../proxmox/request';
import { listHostStorages, listVolumes } from '../../proxmox/storage';
import { listRecentTasks } from '../../proxmox/taskHistory';
import { readTaskLog, waitForTask } from '../../proxmox/tasks';
import { listInWords } from '../../support/format';
import { SECOND } from '../../support/wait';
import { attempt, type Finding, type DoctorContext } from './finding';
import { hasField, rowsOf, shapeOf } from './shape';

interface Probe {
  name: string;
  path: string;
  params?: Params;
  /** Selects the rows to check. */
  where?: (row: Record<string, unknown>) => boolean;
  /** The fields that Slipway relies on. The client would read many of them as 0 if missing. */
  fields: string[];
  /** The client function that parses this reply. */
  read?: () => Promise<unknown>;
}

const REPORT_HINT =
  'Slipway expects different behaviour from Proxmox. Please file a bug, and attach this report.';

function clusterProbes({ client, permissions, signal }: DoctorContext): Probe[] {
  const resources = (types: string[], status: string, fields: string[]): Probe => ({
    name: `resources (${types.join(', ')})`,
    path: '/cluster/resources',
    where: (row) => types.includes(String(row.type)) && row.status === status,
    fields,
  });
  const figures = permissions.has('Sys.Audit', '/nodes') ? ['maxcpu', 'maxmem', 'mem'] : [];
  return [
    resources(['node'], 'online', ['node', ...figures]),
    resources(['qemu', 'lxc'], 'running', ['vmid', 'node', 'name', 'maxcpu', 'maxmem']),
    resources(['storage'], 'available', ['storage', 'plugintype', 'content', 'maxdisk', 'disk']),
    {
      name: 'hosts',
      path: '/nodes',
      fields: ['node', 'ssl_fingerprint'],
      read: () => listFingerprints(client, signal),
    },
    {
      name: 'cluster status',
      path: '/cluster/status',
      fields: ['type', 'name', 'ip', 'local'],
      read: () => listPveNodes(client, signal),
    },
    {
      name: 'PCI mappings',
      path: '/cluster/mapping/pci',
      fields: ['id', 'map'],
      read: () => listPciMappings(client, signal),
    },
  ];
}

function hostProbes(context: DoctorContext, host: string): Probe[] {
  const { client, resources, unlistedStorages, signal } = context;
  const storage = resources.storages.find((candidate) => {
    if (isUnlisted(placeOf(candidate), unlistedStorages)) return false;
    return candidate.host === host && candidate.available && candidate.content.includes('iso');
  });
  const content = (name: string): Probe => ({
    name: 'storage content',
    path: apiPath`/nodes/${host}/storage/${name}/content`,
    fields: ['volid', 'content', 'format', 'size'],
    read: () => listVolumes(client, host, name, undefined, signal),
  });
  return [
    {
      name: 'host status',
      path: apiPath`/nodes/${host}/status`,
      fields: ['current-kernel.machine'],
    },
    {
      name: 'host storages',
      path: apiPath`/nodes/${host}/storage`,
      params: { enabled: true },
      fields: ['storage', 'type', 'content', 'active', 'total', 'used'],
      read: () => listHostStorages(client, host, signal),
    },
    {
      name: 'tasks',
      path: apiPath`/nodes/${host}/tasks`,
      fields: ['upid', 'starttime', 'endtime', 'status'],
      read: async () => {
        const tasks = await listRecentTasks(client, { host }, signal);
        const done = tasks.find((task) => task.state === 'ok');
        if (!done) return;
        await waitForTask(client, done.upid, { signal, timeoutMs: 5 * SECOND });
        await readTaskLog(client, done, 0, signal);
      },
    },
    ...(storage ? [content(storage.name)] : []),
  ];
}

function guestProbes({ client, signal }: DoctorContext, guest: Guest): Probe[] {
  return [
    {
      name: `${guest.type} config`,
      path: `${guestPath(guest)}/config`,
      fields: ['digest'],
      read: () => getConfig(client, guest, signal),
    },
    {
      name: `${guest.type} status`,
      path: `${guestPath(guest)}/status/current`,
      fields: ['status', 'uptime'],
      read: () => getStatus(client, guest, signal),
    },
  ];
}

function runProbe({ client, signal }: DoctorContext, probe: Probe): Promise<Finding> {
  return attempt(`Reply: ${probe.name}`, async () => {
    const reply = await client.get(probe.path, probe.params, signal);
    const rows = rowsOf(reply).filter(probe.where ?? (() => true));
    const shape = shapeOf(rows.length > 0 ? rows : [probe.where ? [] : reply]);
    const missing = probe.fields.filter((field) => !rows.some((row) => hasField(row, field)));
    if (rows.length === 0 && Array.isArray(reply)) {
      return { verdict: 'skipped', summary: 'Proxmox returned no entries to check' };
    }
    if (missing.length > 0) {
      const summary = `The reply lacks ${listInWords(missing)}`;
      return { verdict: 'failed', summary, hint: REPORT_HINT, shape };
    }
    await probe.read?.();
    return { verdict: 'ok', summary: 'As expected', shape };
  });
}

function checkAddresses({ client, signal }: DoctorContext, guest: Guest): Promise<Finding> {
  return attempt(`Reply: ${guest.type} addresses`, async () => {
    if (await listInterfaces(client, guest, signal))
      return { verdict: 'ok', summary: 'As expected' };
    return { verdict: 'skipped', summary: `Guest ${guest.vmid} does not report its addresses` };
  });
}

/** Proxmox has no error codes, so resuming and deleting depend on the text of these errors. */
function checkRefusals(context: DoctorContext, host: string): Promise<Finding>[] {
  const { client, resources, signal } = context;
  const verdictOn = (isKnown: boolean): Omit<Finding, 'check'> =>
    isKnown
      ? { verdict: 'ok', summary: 'Slipway recognizes the error message' }
      : { verdict: 'failed', summary: 'Proxmox did not refuse the request', hint: REPORT_HINT };
  const [guest] = resources.guests;
  return [
    attempt('Refusal: missing guest', async () => {
      const vmid = await nextVmid(client, signal);
      return verdictOn(!(await findConfig(client, { type: 'qemu', host, vmid }, signal)));
    }),
    attempt('Refusal: taken VMID', async () => {
      if (!guest) return { verdict: 'skipped', summary: 'There is no guest to test with' };
      return verdictOn(!(await isVmidFree(client, guest.vmid, signal)));
    }),
  ];
}

export function runningGuests({ resources }: DoctorContext, type: Guest['type']): Guest[] {
  const online = onlineHosts(resources);
  return resources.guests.filter((guest) => {
    return guest.type === type && guest.status === 'running' && online.includes(guest.host);
  });
}

/** Checks one host, one VM and one container. */
export function checkReplies(context: DoctorContext): Promise<Finding[]> {
  const hosts = onlineHosts(context.resources).slice(0, 1);
  const guests = (['qemu', 'lxc'] as const).flatMap(
    (type) => runningGuests(context, type)[0] ?? [],
  );
  const probes = [
    ...clusterProbes(context),
    ...hosts.flatMap((host) => hostProbes(context, host)),
    ...guests.flatMap((guest) => guestProbes(context, guest)),
  ];
  return Promise.all([
    ...probes.map((probe) => runProbe(context, probe)),
    ...guests.map((guest) => checkAddresses(context, guest)),
    ...hosts.flatMap((host) => checkRefusals(context, host)),
  ]);
}
