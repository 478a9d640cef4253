/** Checks that this Proxmox, and the user or token, have what a cluster needs. */
import { QUORUM_HINT } from '../../engine/checks/proxmoxQuorum';
import { DISK_CONTENT, freeBytes } from '../../engine/diff/placement/storageChoice';
import { placeOf, holdsFiles } from '../../engine/observe/files';
import { onlineHosts, type Storage } from '../../proxmox/cluster';
import { faultOf } from '../../proxmox/faults';
import { listBridges } from '../../proxmox/network';
import { FEATURES, privilegesFor } from '../../proxmox/privileges';
import { hasQuorum } from '../../proxmox/quorum';
import { formatBytes, formatDuration, listInWords, plural } from '../../support/format';
import { MINUTE } from '../../support/wait';
import { attempt, type Finding, type DoctorContext } from './finding';

const NEWEST_KNOWN_MAJOR = 9;

export function checkVersion({ version }: Pick<DoctorContext, 'version'>): Finding {
  const { major, minor, text } = version;
  const finding = { check: 'Version', summary: `Proxmox VE ${text}` };
  if (major < 8 || (major === 8 && minor < 4)) {
    return { ...finding, verdict: 'failed', hint: 'Update to Proxmox VE 8.4 or later.' };
  }
  if (major <= NEWEST_KNOWN_MAJOR) return { ...finding, verdict: 'ok' };
  const hint = `Slipway was written for versions 8.4 to ${NEWEST_KNOWN_MAJOR}. Check for a newer release of Slipway.`;
  return { ...finding, verdict: 'warning', hint };
}

export function checkClock({ client }: DoctorContext): Finding {
  const offset = Math.abs(client.serverTime(0));
  if (offset < MINUTE) {
    return { check: 'Clock', verdict: 'ok', summary: "Within a minute of this computer's clock" };
  }
  return {
    check: 'Clock',
    verdict: 'warning',
    summary: `${formatDuration(offset)} ahead of or behind this computer's clock`,
    hint: "Synchronize both clocks. Otherwise, a new cluster's certificates may not be valid yet.",
  };
}

/** The paths on which a privilege is useful, because a role need not be granted on `/`. */
function pathsFor(privilege: string, { resources }: DoctorContext): string[] {
  const { hosts, storages, pools } = resources;
  const poolPaths = pools.map((pool) => `/pool/${pool}`);
  const paths: Record<string, string[]> = {
    Datastore: storages.map(({ name }) => `/storage/${name}`),
    Mapping: ['/mapping/pci'],
    Pool: poolPaths,
    SDN: ['/sdn/zones/localnetwork'],
    Sys: privilege === 'Sys.Modify' ? [] : hosts.map(({ name }) => `/nodes/${name}`),
    VM: ['/vms', ...poolPaths],
  };
  return ['/', ...(paths[privilege.split('.')[0] ?? ''] ?? [])];
}

export function checkPrivileges(context: DoctorContext): Finding[] {
  const { version, permissions } = context;
  const forInventory = privilegesFor(version, []);
  return FEATURES.map(({ id, title, isDefault }): Finding => {
    const check = `Privileges: ${id}`;
    const missing = privilegesFor(version, [id])
      .filter((privilege) => id === 'inventory' || !forInventory.includes(privilege))
      .filter((privilege) => {
        return !pathsFor(privilege, context).some((path) => permissions.has(privilege, path));
      });
    if (missing.length === 0) return { check, verdict: 'ok', summary: title };
    const summary = `${title}. The user or token lacks ${listInWords(missing)}`;
    if (!isDefault) return { check, verdict: 'skipped', summary };
    const hint =
      'If you need this feature, grant those privileges under Datacenter > Permissions. This check does not see privileges on a single guest, bridge or mapping.';
    return { check, verdict: 'warning', summary, hint };
  });
}

export function checkHosts({ resources }: DoctorContext): Finding {
  const { hosts, guests } = resources;
  const offline = hosts.filter((host) => !host.online).map((host) => host.name);
  const summary = `${plural(hosts.length, 'host')} and ${plural(guests.length, 'guest')}`;
  if (offline.length === 0) return { check: 'Hosts', verdict: 'ok', summary };
  return {
    check: 'Hosts',
    verdict: 'warning',
    summary: `${summary}; offline: ${listInWords(offline)}`,
    hint: 'Slipway skips the machines on an offline host, and refuses changes that depend on them. Bring the host back online, or give it up with --lost-host.',
  };
}

export function checkQuorum({ client, signal }: DoctorContext): Promise<Finding> {
  return attempt('Quorum', async () => {
    const isQuorate = await hasQuorum(client, signal);
    if (isQuorate === undefined)
      return { verdict: 'skipped', summary: 'This check needs Sys.Audit on /' };
    if (isQuorate) return { verdict: 'ok', summary: 'Proxmox accepts changes' };
    const summary = 'Proxmox has no quorum, so it refuses every change';
    return { verdict: 'failed', summary, hint: QUORUM_HINT };
  });
}

function describeStorage(storage: Storage): string {
  const state = storage.available ? `${formatBytes(freeBytes(storage))} free` : 'not active';
  const kind = storage.shared ? `shared ${storage.type}` : storage.type;
  return `${storage.name} (${kind}; ${storage.content.join(', ')}; ${state})`;
}

function storageLack(storages: Storage[]): string | undefined {
  const active = storages.filter((storage) => storage.available);
  const add = 'Add one under Datacenter > Storage, or grant Datastore.Audit on it.';
  if (!active.some(({ content }) => content.includes(DISK_CONTENT.vm))) {
    return `No storage can hold VM disks. ${add}`;
  }
  const forFiles = active.filter(holdsFiles);
  if (forFiles.length === 0) return `No storage can hold images and ISOs. ${add}`;
  if (forFiles.some(({ content }) => content.includes('import') && content.includes('iso'))) return;
  return 'No storage allows both import and iso content. The first plan will offer to enable them.';
}

export function checkStorages({ resources }: DoctorContext): Finding[] {
  return onlineHosts(resources).map((host) => {
    const storages = resources.storages.filter((storage) => storage.host === host);
    const hint = storageLack(storages);
    const summary =
      storages.map(describeStorage).join(', ') || 'The user or token cannot see any storage';
    return { check: `Storages: ${host}`, verdict: hint ? 'warning' : 'ok', summary, hint };
  });
}

export function checkStorageContent({ unlistedStorages }: DoctorContext): Finding[] {
  return unlistedStorages.map(({ storage, reason }) => ({
    check: `Storage content: ${placeOf(storage)}`,
    verdict: 'warning',
    summary: `The storage could not be listed. ${reason}`,
    hint: 'Slipway cannot plan a cluster that uses this storage. Repair or disable the storage under Datacenter > Storage.',
  }));
}

export function checkBridges({ client, resources, signal }: DoctorContext): Promise<Finding[]> {
  const checks = onlineHosts(resources).map((host) =>
    attempt(`Bridges: ${host}`, async () => {
      const bridges = await listBridges(client, host, signal).catch(faultOf);
      if (typeof bridges === 'string')
        return {
          verdict: 'warning',
          summary: bridges,
          hint: `Slipway places no new machine on ${host} until its bridges can be listed.`,
        };
      if (bridges.length > 0) return { verdict: 'ok', summary: bridges.join(', ') };
      const hint = 'Grant SDN.Use on the bridge that the machines will use.';
      return { verdict: 'warning', summary: 'The user or token cannot see any bridge', hint };
    }),
  );
  return Promise.all(checks);
}
