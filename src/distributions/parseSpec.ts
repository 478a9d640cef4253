import type { SpecOrigin } from '../spec/files/sources';
import { parseSpecWith, type ParsedSpec } from '../spec/parse';
import { descriptors } from './descriptors';

/** Parses a spec of any registered distribution. Errors are returned as problems. */
export function parseSpec(source: string | Uint8Array, origin?: SpecOrigin): ParsedSpec {
  return parseSpecWith(descriptors, source, origin);
}
