import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import type { ObservedMachine } from '../model/machines';
import { problemsWith } from '../problems';

const { error } = problemsWith({ code: 'protected' });

/** Checks the records too, so that another spec with the same name cannot bypass protection. */
export function checkMayDestroy(spec: ClusterSpec, machines: ObservedMachine[]): Problem[] {
  const marked = machines.filter(({ record }) => record.protect).map(({ record }) => record.name);
  const refusal = `${spec.name} is protected, so Slipway will not destroy it.`;
  if (spec.protect && machines.length > 0)
    return [
      error(['protect'], `${refusal} Remove \`protect\`, apply the spec, then destroy again.`),
    ];
  if (marked.length === 0) return [];
  const which = marked.length < machines.length ? listInWords(marked) : 'its machines';
  const message = `${refusal} \`protect: true\` is recorded on ${which}. Apply the spec to all machines without that key, then destroy again.`;
  return [error(['name'], message)];
}
