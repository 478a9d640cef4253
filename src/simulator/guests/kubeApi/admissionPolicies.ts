/** Admission policies. The only supported CEL expression is a list of forbidden object names. */
import { z } from 'zod';
import type { Cluster } from './cluster';

const bindingSchema = z.object({
  spec: z.object({ policyName: z.string(), validationActions: z.array(z.string()) }),
});
const policySchema = z.object({
  spec: z.object({
    matchConstraints: z.object({
      resourceRules: z.array(
        z.object({ operations: z.array(z.string()), resources: z.array(z.string()) }),
      ),
    }),
    validations: z.array(z.object({ expression: z.string() })),
  }),
});

export function deniesNode(cluster: Cluster, name: string): boolean {
  return cluster.list('ValidatingAdmissionPolicyBinding').some((binding) => {
    const { policyName, validationActions } = bindingSchema.parse(binding).spec;
    const policy = cluster.get('ValidatingAdmissionPolicy', policyName);
    if (!policy || !validationActions.includes('Deny')) return false;
    const { matchConstraints, validations } = policySchema.parse(policy).spec;
    const applies = matchConstraints.resourceRules.some(
      ({ operations, resources }) => operations.includes('CREATE') && resources.includes('nodes'),
    );
    const lists = validations.map(
      ({ expression }) => /^!\(object\.metadata\.name in (\[.*\])\)$/.exec(expression)?.[1] ?? '[]',
    );
    return (
      applies && lists.some((list) => z.array(z.string()).parse(JSON.parse(list)).includes(name))
    );
  });
}
