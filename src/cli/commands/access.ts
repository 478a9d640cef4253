import { listAccess, type AccessList, type ListedKey } from '../../operations/access/list';
import { revoke } from '../../operations/access/revoke';
import { identityOf } from '../../spec/identity';
import { printable } from '../../support/lines';
import type { Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';
import { loadSpec } from '../specFile';
import { print, printJson, table } from '../terminal';

function describeSource({ source, isThisComputer, isRevoked }: ListedKey): string {
  return [source, isThisComputer && 'this computer', isRevoked && 'revoked']
    .filter(Boolean)
    .join(', ');
}

function describeAccess({ keys, unknown, notes }: AccessList): string {
  const read = new Set(keys.flatMap(({ machines }) => machines));
  const rows = keys.map((key) => {
    const isEverywhere = unknown.length === 0 && key.machines.length === read.size;
    const machines = isEverywhere ? `all ${read.size}` : key.machines.join(', ');
    return [key.fingerprint, describeSource(key), key.comment || undefined, machines];
  });
  const listed = table([['FINGERPRINT', 'SOURCE', 'COMMENT', 'MACHINES'], ...rows]);
  const doubts = unknown.map(
    ({ machine, reason }) => `Cannot read the keys of ${machine}. ${reason}`,
  );
  return printable([listed, ...doubts, ...notes].join('\n'));
}

export async function accessList(invocation: Invocation): Promise<boolean> {
  const { options, activity, connect } = invocation;
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const access = await listAccess(connect(), identityOf(spec), activity);
  if (options.json) printJson(access);
  else print(describeAccess(access));
  return true;
}

export function accessRevoke(invocation: Invocation<OperationOptions>): Promise<boolean> {
  return perform(revoke(invocation.args[1] ?? ''), invocation);
}
