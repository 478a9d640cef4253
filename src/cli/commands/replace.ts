import { replace as replaceNamed, replaceOutdated } from '../../operations/replace';
import { UsageError, type Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export function replace(
  invocation: Invocation<OperationOptions & { outdated?: boolean }>,
): Promise<boolean> {
  const [, name] = invocation.args;
  if ((name === undefined) !== (invocation.options.outdated === true))
    throw new UsageError('Specify what to replace.', {
      hint: 'Pass either the name of a machine or pool, or --outdated, but not both.',
    });
  return perform(name === undefined ? replaceOutdated : replaceNamed(name), invocation);
}
