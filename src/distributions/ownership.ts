import { fromNewerSlipway, readRecord, type Ownership } from '../machines/record';
import { descriptors } from './descriptors';

/** Whose a guest is. A record can be acted on only if its distribution is registered. */
export function readOwnership(vmid: number, description?: string): Ownership {
  const ownership = readRecord(vmid, description);
  if (!('record' in ownership)) return ownership;
  const { name, distribution } = ownership.record.cluster;
  return descriptors.some((known) => known.name === distribution)
    ? ownership
    : fromNewerSlipway(name);
}
