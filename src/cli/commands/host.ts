import type { Command } from 'commander';
import { drainHost, type DrainOptions } from '../../operations/host/drain';
import { restoreHost } from '../../operations/host/restore';
import { handle, type Invocation } from '../action';
import { changing, onSpec } from '../options';
import { perform, type OperationOptions } from '../perform';

function drain(invocation: Invocation<OperationOptions & DrainOptions>): Promise<boolean> {
  const { args, options } = invocation;
  return perform(drainHost(args[1] ?? '', options), invocation);
}

function restore(invocation: Invocation<OperationOptions>): Promise<boolean> {
  return perform(restoreHost(invocation.args[1] ?? ''), invocation);
}

export function addHostCommands(program: Command): void {
  const group = program
    .command('host')
    .description('drain a Proxmox host for maintenance, or restore it afterwards');
  const onHost = (name: string, summary: string): Command =>
    changing(onSpec(group, name, summary).argument('<host>', "the host's name in Proxmox"));
  const draining = onHost(
    'drain',
    "migrate the cluster's machines off a host, or drain and stop them",
  );
  handle(
    draining.option('--no-migrate', 'stop the machines, even those that could migrate'),
    drain,
  );
  handle(onHost('restore', 'migrate the machines back to a host, and start them'), restore);
}
