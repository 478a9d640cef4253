import type { Command } from 'commander';
import { uninstallAddon } from '../../operations/uninstallAddon';
import { handle, type Invocation } from '../action';
import { changing, onSpec } from '../options';
import { perform, type OperationOptions } from '../perform';

export function addAddonCommands(program: Command): void {
  const addon = program.command('addon').description("manage a cluster's add-ons");
  const uninstalling = onSpec(
    addon,
    'uninstall',
    'uninstall an add-on that was removed from the spec',
  )
    .argument('<name>', "the add-on's name, as the plan shows it")
    .option(
      '--delete-data',
      'also delete its PersistentVolumeClaims, CRDs, custom resources and namespaces',
    );
  handle(changing(uninstalling), (invocation: Invocation<OperationOptions>) =>
    perform(uninstallAddon(invocation.args[1] ?? ''), invocation),
  );
}
