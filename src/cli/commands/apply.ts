import { applyWith } from '../../operations/apply';
import type { Operation } from '../../operations/operation';
import type { Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

export interface ScopeOptions {
  only?: string[];
  lostHost?: string[];
}

export function applyAsAsked({ only, lostHost }: ScopeOptions): Operation {
  return applyWith({ only, lostHosts: lostHost });
}

export function apply(invocation: Invocation<OperationOptions & ScopeOptions>): Promise<boolean> {
  return perform(applyAsAsked(invocation.options), invocation);
}
