import { replace as replaceNamed, replaceOutdated } from '../../operations/replace';
import { UsageError, type Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export function replace(
  invocation: Invocation<OperationOptions & { outdated?: boolean }>,
): Promise<boolean> {
  const [, name] = invocation.args;
  if ((name === undefined) !== (invocation.options.outdated === true))
    throw new UsageError('Say what to replace.', {
      hint: 'Give either the name of a machine or a pool, or --outdated.',
    });
  return perform(name === undefined ? replaceOutdated : replaceNamed(name), invocation);
}
