import { apply as applySpec } from '../../operations/apply';
import { replace } from '../../operations/replace';
import type { Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

/** With a second argument, the machine of that name is replaced as well. */
export function apply(invocation: Invocation<OperationOptions>): Promise<boolean> {
  const [, machine] = invocation.args;
  return perform(machine === undefined ? applySpec : replace(machine), invocation);
}
