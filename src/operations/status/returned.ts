import type { ObservedMachine } from '../../engine/model/machines';
import { listInWords } from '../../support/format';

export function describeReturned(returned: ObservedMachine[]): string[] {
  if (returned.length === 0) return [];
  const names = listInWords(returned.map(({ record }) => record.name));
  const [verb, pronoun] = returned.length > 1 ? ['were', 'them'] : ['was', 'it'];
  return [
    `${names} ${verb} given up with a host that has since come back. Apply the spec to stop and delete ${pronoun}.`,
  ];
}
