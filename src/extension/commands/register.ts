import * as vscode from 'vscode';
import { argumentFrom } from '../inventory/nodes';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';
import { COMMANDS, type Command } from './table';

export function registerCommands(services: Services): vscode.Disposable {
  const registrations = Object.entries(COMMANDS).map(([id, load]) =>
    vscode.commands.registerCommand(id, (...given: unknown[]) =>
      reportingErrors(services.log, async () => {
        const command: Command = await load();
        await command(services, argumentFrom(given));
      }),
    ),
  );
  return vscode.Disposable.from(...registrations);
}
