import { destroyWithout } from '../../operations/destroy';
import type { Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export function destroy(
  invocation: Invocation<OperationOptions & { lostHost?: string[] }>,
): Promise<boolean> {
  return perform(destroyWithout(invocation.options.lostHost ?? []), invocation);
}
