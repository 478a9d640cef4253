import { listAccess } from '../../operations/access/list';
import { revoke } from '../../operations/access/revoke';
import { identityOf } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { withActivity } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

export async function revokeKey(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { session, file, label } = target;
  const { keys, unknown } = await withActivity(
    services.log,
    `Reading the SSH keys of ${label}`,
    (activity) => {
      return listAccess(session, identityOf(file.spec), activity);
    },
  );
  if (keys.length === 0) {
    const evidence = unknown.map(({ machine, reason }) => `${machine}: ${reason}`).join('\n');
    throw new SlipwayError(`No SSH key could be read from the machines of ${label}.`, {
      evidence,
      hint: 'Start the cluster, then try again.',
    });
  }
  const choices = keys.map(({ fingerprint, comment, source, machines, isThisComputer }) => ({
    label: fingerprint,
    description: [comment, isThisComputer ? 'this computer' : source].filter(Boolean).join(', '),
    detail: `On ${listInWords(machines)}`,
    value: fingerprint,
  }));
  const fingerprint = await choose(
    'Revoke SSH Key',
    'Choose a key. You will review the plan next.',
    choices,
  );
  await propose(services, target, revoke(fingerprint));
}
