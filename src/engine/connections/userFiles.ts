import { parseSpec } from '../../distributions/parseSpec';
import type { SpecOrigin } from '../../spec/files/sources';
import { MAX_SPEC_BYTES, type ParsedSpec } from '../../spec/parse';
import { readRegularFile, readStart, realPathOf } from '../../support/userFiles';

/** A spec at this path, with its bases and patch files as they are saved. */
export function originOnDisk(path: string): SpecOrigin {
  return { path, read: (named) => readRegularFile(named, MAX_SPEC_BYTES), realPath: realPathOf };
}

export async function readSpecFile(path: string): Promise<ParsedSpec> {
  return parseSpec(await readStart(path, 'the spec', MAX_SPEC_BYTES), originOnDisk(path));
}
