import { listResources, type Guest, type Host } from '../../proxmox/cluster';
import { getPermissions } from '../../proxmox/permissions';
import { formatBytes } from '../../support/format';
import type { Invocation } from '../action';
import { print, printJson, table } from '../terminal';

function hostJson({ name, online, cpus, memoryBytes, usedMemoryBytes }: Host): object {
  return { name, status: online ? 'online' : 'offline', cpus, memoryBytes, usedMemoryBytes };
}

/** The guest's type, as a spec writes it. */
function typeOf(guest: Guest): string {
  return guest.type === 'qemu' ? 'vm' : 'lxc';
}

function guestJson(guest: Guest): object {
  const { vmid, name = null, host, status, tags, template } = guest;
  return { vmid, name, host, type: typeOf(guest), status, tags, template };
}

export async function inventory({ options, signal, activity, connect }: Invocation): Promise<void> {
  const { client } = connect();
  const resources = await listResources(client, signal);
  const hosts = resources.hosts.toSorted((a, b) =>
    a.name.localeCompare(b.name, 'en', { numeric: true }),
  );
  const guests = resources.guests.toSorted((a, b) => a.vmid - b.vmid);
  if (guests.length === 0 && !(await getPermissions(client, signal)).has('VM.Audit', '/vms')) {
    activity.warn(
      'The Proxmox user or token lacks VM.Audit on /vms, so guests may be hidden. A token with privilege separation needs roles of its own.',
    );
  }
  if (options.json) return printJson({ hosts: hosts.map(hostJson), guests: guests.map(guestJson) });

  const hostRows = hosts.map(({ name, online, cpus, memoryBytes, usedMemoryBytes }) => {
    const memory = `${formatBytes(usedMemoryBytes)} of ${formatBytes(memoryBytes)}`;
    return online ? [name, 'online', cpus, memory] : [name, 'offline'];
  });
  const guestRows = guests.map((guest) => {
    const status = guest.template ? 'template' : guest.status;
    return [guest.vmid, guest.name, typeOf(guest), guest.host, status, guest.tags.join(',')];
  });
  print(table([['HOST', 'STATUS', 'CPUS', 'MEMORY'], ...hostRows]));
  print('');
  print(table([['VMID', 'NAME', 'TYPE', 'HOST', 'STATUS', 'TAGS'], ...guestRows]));
}
