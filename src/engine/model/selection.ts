/** Which machines a command is limited to. */
import type { MachineRecord } from '../../machines/record';
import { POOL_NAMES } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import { closest, didYouMean } from '../../spec/problems';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import { error } from '../problems';

type Named = Pick<MachineRecord, 'name' | 'pool'>;

/** The pools that are not workers, as the spec names them. */
const POOLS_BY_KEY: Record<string, string> = {
  controlPlane: POOL_NAMES['control-plane'],
  haproxy: POOL_NAMES.balancer,
  postgres: POOL_NAMES.database,
};

function isCalled(name: string, machine: Named): boolean {
  return [machine.name, machine.pool].includes(name) || POOLS_BY_KEY[name] === machine.pool;
}

/** `names` are machine and pool names. If there are none, every machine is selected. */
export function isSelected(names: string[] | undefined, machine: Named): boolean {
  return !names?.length || names.some((name) => isCalled(name, machine));
}

export function checkSelection(
  cluster: string,
  names: string[] | undefined,
  machines: Named[],
): Problem[] {
  const pools = [...new Set(machines.map(({ pool }) => pool))];
  const unknown = (names ?? []).filter((name) => !machines.some((one) => isCalled(name, one)));
  return unknown.map((name) => {
    const likeliest = closest(name, [...machines.map((machine) => machine.name), ...pools]);
    const choice =
      pools.length > 0
        ? `Specify a machine, or the pool ${listInWords(pools, 'or')}.`
        : 'Apply its spec first.';
    const remedy = likeliest ? didYouMean(likeliest) : choice;
    return error(['name'], `${cluster} has no machine or pool "${printable(name)}". ${remedy}`);
  });
}
