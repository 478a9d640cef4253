import { parseSpec } from '../../distributions/parseSpec';
import { MAX_SPEC_BYTES, type ParsedSpec } from '../../spec/parse';
import { readStart } from '../../support/userFiles';

export async function readSpecFile(path: string): Promise<ParsedSpec> {
  return parseSpec(await readStart(path, 'the spec', MAX_SPEC_BYTES));
}
