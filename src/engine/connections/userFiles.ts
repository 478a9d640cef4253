import { parseSpec } from '../../distributions/parseSpec';
import type { SpecOrigin } from '../../spec/files/sources';
import { MAX_SPEC_BYTES, type ParsedSpec } from '../../spec/parse';
import { readRegularFile, readStart, realPathOf } from '../../support/userFiles';

/** Reads the bases and patch files of the spec at `path` from disk. */
export function originOnDisk(path: string): SpecOrigin {
  return { path, read: (named) => readRegularFile(named, MAX_SPEC_BYTES), realPath: realPathOf };
}

export async function readSpecFile(path: string): Promise<ParsedSpec> {
  return parseSpec(await readStart(path, 'the spec', MAX_SPEC_BYTES), originOnDisk(path));
}
