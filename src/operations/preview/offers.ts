/** Values from Proxmox that completion suggests for a key of the spec. */
import { DISK_CONTENT, freeBytes } from '../../engine/diff/placement/storageChoice';
import { holdsFiles, listFiles, placeOf } from '../../engine/observe/files';
import { unlistedVmids } from '../../engine/observe/vmids';
import type { ProxmoxClient } from '../../proxmox/client';
import {
  isVmidFree,
  listResources,
  onlineHosts,
  type Resources,
  type Storage,
} from '../../proxmox/cluster';
import { unlessBroken } from '../../proxmox/faults';
import { listPciMappings } from '../../proxmox/mappings';
import { listBridges } from '../../proxmox/network';
import { DEFAULT_VOLUME_VMID } from '../../spec/defaults';
import type { MachineSettings } from '../../spec/model';
import { groupBy } from '../../support/collections';
import { formatBytes, listInWords, plural } from '../../support/format';

const LOWEST_VMID = 100;
const VMIDS_OFFERED = 5;

export interface Offer {
  value: string;
  /** A few words, such as "120 GiB free". */
  detail: string;
}

export interface OfferQuery {
  kind: keyof typeof OFFERS;
  /** The value must work on all of these hosts. If the list is empty, any one host is enough. */
  hosts: string[];
  /** The types of the machines that the value is for. */
  types: MachineSettings['type'][];
  /** The VMIDs that the spec already uses elsewhere. */
  vmids: number[];
}

interface Source {
  client: ProxmoxClient;
  resources: Resources;
  signal: AbortSignal | undefined;
}

/** An offline or unknown host is reported separately, so it does not restrict the offers. */
function namedHosts(query: OfferQuery, resources: Resources): string[] {
  return onlineHosts(resources).filter((host) => query.hosts.includes(host));
}

function hostsToAsk(query: OfferQuery, resources: Resources): string[] {
  const named = namedHosts(query, resources);
  return named.length > 0 ? named : onlineHosts(resources);
}

/** Keeps the values that suit the query's hosts, and notes when only some hosts have a value. */
function onHosts(
  query: OfferQuery,
  resources: Resources,
  found: (Offer & { hosts: string[] })[],
): Offer[] {
  const asked = hostsToAsk(query, resources);
  const needsAll = namedHosts(query, resources).length > 0;
  return found.flatMap(({ value, detail, hosts }) => {
    const having = asked.filter((host) => hosts.includes(host));
    if (having.length === 0 || (needsAll && having.length < asked.length)) return [];
    const limit = having.length < asked.length ? `only on ${listInWords(having)}` : '';
    return { value, detail: [detail, limit].filter(Boolean).join(', ') };
  });
}

function storages(
  query: OfferQuery,
  resources: Resources,
  suits: (storage: Storage) => boolean,
): Offer[] {
  const asked = hostsToAsk(query, resources);
  const usable = resources.storages.filter((storage) => {
    return storage.available && asked.includes(storage.host) && suits(storage);
  });
  const found = [...groupBy(usable, ({ name }) => name)].map(([value, places]) => {
    const [{ type, shared }] = places;
    const free = formatBytes(Math.min(...places.map(freeBytes)));
    const spread = !shared && places.length > 1 ? ' per host' : '';
    const detail = `${free} free${spread}, ${type}${shared ? ', shared' : ''}`;
    return { value, detail, hosts: places.map(({ host }) => host) };
  });
  return onHosts(query, resources, found);
}

const OFFERS = {
  host(_query: OfferQuery, { resources }: Source): Offer[] {
    const online = resources.hosts.filter((host) => host.online);
    return online.map(({ name, memoryBytes, usedMemoryBytes, cpus }) => {
      const free = `${formatBytes(memoryBytes - usedMemoryBytes)} of memory free`;
      return { value: name, detail: memoryBytes ? `${free}, ${plural(cpus, 'CPU')}` : 'online' };
    });
  },

  diskStorage(query: OfferQuery, { resources }: Source): Offer[] {
    const needed = query.types.map((type) => DISK_CONTENT[type]);
    return storages(query, resources, ({ content }) =>
      needed.every((type) => content.includes(type)),
    );
  },

  fileStorage: (query: OfferQuery, { resources }: Source): Offer[] =>
    storages(query, resources, holdsFiles),

  async bridge(query: OfferQuery, { client, resources, signal }: Source): Promise<Offer[]> {
    const listings = hostsToAsk(query, resources).map(async (host) => {
      const bridges = (await unlessBroken(listBridges(client, host, signal))) ?? [];
      return bridges.map((name) => ({ name, host }));
    });
    const byName = groupBy((await Promise.all(listings)).flat(), ({ name }) => name);
    const found = [...byName].map(([value, places]) => {
      return { value, detail: '', hosts: places.map(({ host }) => host) };
    });
    return onHosts(query, resources, found);
  },

  template(_query: OfferQuery, { resources }: Source): Offer[] {
    const online = onlineHosts(resources);
    const templates = resources.guests.filter(({ template, type, host }) => {
      return template && type === 'qemu' && online.includes(host);
    });
    return [...groupBy(templates, ({ name, vmid }) => name ?? String(vmid))].map(
      ([value, copies]) => {
        return { value, detail: listInWords(copies.map(({ vmid, host }) => `${vmid} on ${host}`)) };
      },
    );
  },

  async imageFile(query: OfferQuery, { client, resources, signal }: Source): Promise<Offer[]> {
    const listings = query.types.map((type) => {
      return listFiles(client, resources, type === 'lxc' ? 'vztmpl' : 'import', signal);
    });
    // Do not offer Slipway's own files, because it eventually deletes them.
    const files = (await Promise.all(listings))
      .flat()
      .filter(({ volid }) => !volid.includes('/slipway-'));
    const found = [...groupBy(files, ({ volid }) => volid)].map(([value, copies]) => {
      const holders = resources.storages.filter((storage) => {
        return copies.some(({ place }) => place === placeOf(storage));
      });
      return { value, detail: '', hosts: holders.map(({ host }) => host) };
    });
    return onHosts(query, resources, found);
  },

  async pci(query: OfferQuery, { client, resources, signal }: Source): Promise<Offer[]> {
    const mappings = await listPciMappings(client, signal);
    const found = mappings.map(({ name, description = '', hosts }) => {
      return { value: name, detail: description, hosts };
    });
    return onHosts(query, resources, found);
  },

  pool(_query: OfferQuery, { resources }: Source): Offer[] {
    return resources.pools.map((name) => {
      const desiredMachines = resources.guests.filter((guest) => guest.pool === name);
      return { value: name, detail: plural(desiredMachines.length, 'guest') };
    });
  },

  /** Checks each VMID with Proxmox, which also knows about guests that the user cannot see. */
  async vmid({ vmids }: OfferQuery, { client, resources, signal }: Source): Promise<Offer[]> {
    const first = Math.max(LOWEST_VMID, ...vmids);
    const unlisted = unlistedVmids(
      resources.guests,
      [...vmids, DEFAULT_VOLUME_VMID],
      first,
      VMIDS_OFFERED,
    );
    const offers = unlisted.map(async (vmid) => {
      return (await isVmidFree(client, vmid, signal))
        ? [{ value: String(vmid), detail: 'free' }]
        : [];
    });
    return (await Promise.all(offers)).flat();
  },
};

export async function offersFor(
  client: ProxmoxClient,
  query: OfferQuery,
  signal?: AbortSignal,
): Promise<Offer[]> {
  return OFFERS[query.kind](query, {
    client,
    resources: await listResources(client, signal),
    signal,
  });
}
