import type { Guest } from './guest';

function refill<K, V>(map: Map<K, V>, entries: [K, V][]): void {
  map.clear();
  for (const [key, value] of entries) map.set(key, value);
}

/** Returns a function that reverts the disk. It does not revert the data in etcd or PostgreSQL. */
export function snapshotOf(guest: Guest): () => void {
  const { membership, postgresData, talosImage, talosCluster, hasBooted } = guest;
  const files = guest.files.copy();
  const talosConfig = structuredClone(guest.talosConfig);
  const packages = [...guest.packages];
  const heldPackages = [...guest.heldPackages];
  const fileSystems = [...guest.fileSystems];
  const rootSizes = { partition: undefined, fileSystem: undefined, ...guest.rootSizes };
  return () => {
    Object.assign(guest, { membership, postgresData, talosImage, talosCluster, hasBooted });
    Object.assign(guest.rootSizes, rootSizes);
    guest.files = files.copy();
    guest.talosConfig = structuredClone(talosConfig);
    refill(guest.packages, packages);
    refill(guest.fileSystems, fileSystems);
    guest.heldPackages.clear();
    for (const name of heldPackages) guest.heldPackages.add(name);
  };
}
