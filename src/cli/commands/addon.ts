import type { Command } from 'commander';
import { uninstallAddon } from '../../operations/uninstallAddon';
import { handle, type Invocation } from '../action';
import { changing, onSpec } from '../options';
import { perform, type OperationOptions } from '../perform';

export function addAddonCommands(program: Command): void {
  const addon = program.command('addon').description("work on a cluster's add-ons");
  const uninstalling = onSpec(addon, 'uninstall', 'delete one that has left the spec')
    .argument('<name>', 'as the plan shows it')
    .option('--delete-data', 'also delete its claims, CRDs, custom resources and namespaces');
  handle(changing(uninstalling), (invocation: Invocation<OperationOptions>) =>
    perform(uninstallAddon(invocation.args[1] ?? ''), invocation),
  );
}
