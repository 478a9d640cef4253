import { fromNewerSlipway, readRecord, type Ownership } from '../machines/record';
import { descriptors } from './descriptors';

/** Determines who owns a guest. Slipway acts on a record only if it knows the distribution. */
export function readOwnership(vmid: number, description?: string): Ownership {
  const ownership = readRecord(vmid, description);
  if (!('record' in ownership)) return ownership;
  const { name, distribution } = ownership.record.cluster;
  return descriptors.some((known) => known.name === distribution)
    ? ownership
    : fromNewerSlipway(name);
}
