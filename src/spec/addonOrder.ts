/** Defines the order in which a spec's add-ons are installed. */
import type { ClusterSpec, SpecPath } from './model';

export interface AddonEntry {
  /** The name that `after` uses for this add-on. Add-ons of different kinds may share a name. */
  name?: string;
  path: SpecPath;
  after: string[];
}

export interface AddonOrder {
  entries: AddonEntry[];
  /** Each entry of a cycle depends on the next entry, and the last depends on the first. */
  cycles: AddonEntry[][];
}

/** The default order, ignoring `after`. Lists kube-vip even if the cluster does not run it. */
export function addonEntries({ addons, network }: ClusterSpec): AddonEntry[] {
  const builtIn = (name: string, settings?: { after: string[] }): AddonEntry => {
    return { name, path: ['addons', name], after: settings?.after ?? [] };
  };
  const named = (key: 'secrets' | 'charts'): AddonEntry[] =>
    Object.entries<{ after: string[] }>(addons[key]).map(([name, { after }]) => {
      return { name, path: ['addons', key, name], after };
    });
  return [
    builtIn('kubeVip'),
    ...(network.cni === 'cilium' ? [builtIn('cilium', addons.cilium)] : []),
    ...(addons.proxmoxCsi ? [builtIn('proxmoxCsi', addons.proxmoxCsi)] : []),
    ...(addons.metallb ? [builtIn('metallb', addons.metallb)] : []),
    ...named('secrets'),
    ...named('charts'),
    ...addons.manifests.map(({ name, after }, index) => {
      return { name, path: ['addons', 'manifests', index], after };
    }),
  ];
}

/** A chart's `after` may name a secret that has the same name as the chart. */
function predecessors(entry: AddonEntry, all: AddonEntry[]): AddonEntry[] {
  const named = all.filter(({ name }) => name !== undefined && entry.after.includes(name));
  const hasNamesake = named.some((other) => other !== entry && other.name === entry.name);
  return hasNamesake ? named.filter((other) => other !== entry) : named;
}

/** Moves an add-on earlier, to just before the first add-on that lists it in `after`. */
export function orderAddons(spec: ClusterSpec): AddonOrder {
  const all = addonEntries(spec);
  const placed = new Set<AddonEntry>();
  const cycles: AddonEntry[][] = [];

  function place(entry: AddonEntry, waiting: AddonEntry[]): void {
    if (placed.has(entry)) return;
    if (waiting.includes(entry)) {
      cycles.push(waiting.slice(waiting.indexOf(entry)));
      return;
    }
    for (const earlier of predecessors(entry, all)) place(earlier, [...waiting, entry]);
    placed.add(entry);
  }

  for (const entry of all) place(entry, []);
  return { entries: [...placed], cycles };
}

/** The add-ons that are installed before the CNI, and therefore before the other nodes join. */
export function beforeCilium(entries: AddonEntry[]): AddonEntry[] {
  const index = entries.findIndex(({ path }) => path[1] === 'cilium');
  return entries.slice(0, Math.max(index, 0));
}
