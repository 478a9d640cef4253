/** A volume's size is in GiB. It is a whole number unless it is below 1. */
import { GIB, MIB } from './format';

export const VOLUME_STEP_MIB = 4;

/** Rounds down to a size that a spec can have. */
export function volumeGiB(bytes: number): number {
  const step = bytes < GIB ? VOLUME_STEP_MIB * MIB : GIB;
  return (Math.floor(bytes / step) * step) / GIB;
}

export function sizeParts(sizeGiB: number): [amount: number, unit: 'M' | 'G'] {
  return sizeGiB < 1 ? [sizeGiB * 1024, 'M'] : [sizeGiB, 'G'];
}

export function formatVolumeSize(sizeGiB: number): string {
  return `${sizeParts(sizeGiB).join(' ')}iB`;
}

/** The size as a Kubernetes quantity. */
export function quantityOf(sizeGiB: number): string {
  return `${sizeParts(sizeGiB).join('')}i`;
}
