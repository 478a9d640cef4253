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
  const group = program.command('host').description('maintenance of a Proxmox host');
  const onHost = (name: string, summary: string): Command =>
    changing(onSpec(group, name, summary).argument('<host>', 'its name in Proxmox'));
  const draining = onHost('drain', "migrate the cluster's machines away, or drain and stop them");
  handle(draining.option('--no-migrate', 'stop the machines, even those that could move'), drain);
  handle(onHost('restore', 'bring the machines back, and start them'), restore);
}
