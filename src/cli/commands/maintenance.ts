import type { Command } from 'commander';
import { listCertificates, renewCertificates } from '../../operations/certificates';
import { patch } from '../../operations/patch';
import { restart } from '../../operations/restart';
import { identityOf } from '../../spec/identity';
import { printable } from '../../support/lines';
import { handle, type Invocation } from '../action';
import { changing, onSpec, selecting } from '../options';
import { perform, type OperationOptions } from '../perform';
import { loadSpec } from '../specFile';
import { print, printJson, table } from '../terminal';

type Selecting = Invocation<OperationOptions & { only?: string[] }>;

async function certs(
  invocation: Invocation<OperationOptions & { renew?: boolean }>,
): Promise<boolean> {
  if (invocation.options.renew) return perform(renewCertificates, invocation);
  const file = await loadSpec(invocation);
  if (!file) return false;
  const { connect, activity, options } = invocation;
  const list = await listCertificates(connect(), identityOf(file.spec), activity);
  if (options.json) {
    printJson(list);
    return true;
  }
  const rows = list.certificates.map(({ machine, name, expires, due }) => {
    const state = Date.parse(expires) <= Date.now() ? 'expired' : 'due';
    const time = `${expires.slice(0, 16).replace('T', ' ')} UTC`;
    return [machine ?? '(this computer)', name, time, due ? state : 'valid'];
  });
  if (rows.length > 0) print(table([['MACHINE', 'CERTIFICATE', 'EXPIRES', 'STATE'], ...rows]));
  const [first] = list.certificates.map(({ expires }) => expires).sort();
  if (first && list.certificates.every(({ due }) => !due))
    print(`None of these is due for renewal. The first expires on ${first.slice(0, 10)}.`);
  for (const note of list.notes) print(printable(note));
  return true;
}

export function addMaintenanceCommands(program: Command): void {
  const patching = onSpec(
    program,
    'patch',
    'install OS updates, and reboot the machines that need it',
  );
  handle(selecting(changing(patching)), (invocation: Selecting) =>
    perform(patch(invocation.options.only), invocation),
  );
  const restarting = onSpec(
    program,
    'restart',
    'drain and reboot the machines in a rolling update',
  );
  handle(selecting(changing(restarting)), (invocation: Selecting) =>
    perform(restart(invocation.options.only), invocation),
  );
  const listing = onSpec(program, 'certs', 'show when the certificates expire')
    .option('--renew', 'renew the certificates, even if they have expired')
    .option('--no-merge', 'with --renew: do not update your kubeconfig');
  handle(changing(listing), certs);
}
