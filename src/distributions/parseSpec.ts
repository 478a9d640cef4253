import type { SpecOrigin } from '../spec/files/sources';
import { parseSpecWith, type ParsedSpec } from '../spec/parse';
import { descriptors } from './descriptors';

/** Reads a spec of any registered distribution. Whatever is wrong is among the problems. */
export function parseSpec(source: string | Uint8Array, origin?: SpecOrigin): ParsedSpec {
  return parseSpecWith(descriptors, source, origin);
}
