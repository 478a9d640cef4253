import * as vscode from 'vscode';
import { adminPassword, webConsoleOf } from '../../operations/webConsole';
import { identityOf } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withActivity } from '../ui/progress';

function requireConsole({ file: { spec } }: Target): { url: string; user: string } {
  const webConsole = webConsoleOf(spec);
  if (webConsole) return webConsole;
  throw new SlipwayError(`${spec.name} runs ${spec.distribution}, which has no web console.`, {
    hint: 'Run "Proxmox: Open kubectl Terminal".',
  });
}

export async function openConsoleOf(target: Target): Promise<void> {
  const { url } = requireConsole(target);
  if (target.connection.simulated) {
    throw new SlipwayError(`The demo is simulated, so there is no web console at ${url}.`);
  }
  await vscode.env.openExternal(vscode.Uri.parse(url, true));
}

export async function copyPasswordOf({ log }: Services, target: Target): Promise<void> {
  const { session, file, label } = target;
  const { user } = requireConsole(target);
  const password = await withActivity(log, `Reading the password of ${label}`, (activity) => {
    return adminPassword(session, identityOf(file.spec), activity);
  });
  await vscode.env.clipboard.writeText(password);
  inform(log, `Copied the password of ${user} for ${label}.`);
}
