/** The arguments and options that several commands share. */
import type { Command } from 'commander';

export function onSpec(parent: Command, name: string, summary: string): Command {
  return parent.command(name).description(summary).argument('<spec>', 'a *.slipway.yaml file');
}

export function changing(command: Command): Command {
  return command
    .option('-y, --yes', 'do not ask for confirmation')
    .option('--verbose', 'show the output of Proxmox tasks and of commands on the machines');
}

/** For an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function selecting(command: Command): Command {
  return command.option(
    '--only <name>',
    'change only this machine or pool; may be repeated',
    collect,
  );
}

export function givingUp(command: Command): Command {
  return command.option(
    '--lost-host <host>',
    'give up the machines on a permanently lost host; may be repeated',
    collect,
  );
}
