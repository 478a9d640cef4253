import { askLogin } from '../connections/askLogin';
import { askServer } from '../connections/askServer';
import type { Services } from '../services';
import { runCommand } from '../ui/commands';
import { warn } from '../ui/messages';
import { ask, choose } from '../ui/prompts';
import { createToken, showTokenCommands } from './createToken';
import type { Command } from './table';

const TITLE = 'Add Connection';

function askAboutToken(): Promise<Command | undefined> {
  const placeholder = 'Connected. An API token is safer than a stored password.';
  return choose<Command | undefined>(TITLE, placeholder, [
    { label: 'Create a token', description: 'needs an administrator', value: createToken },
    { label: 'Show the pveum commands', description: 'to run on a host', value: showTokenCommands },
    { label: 'Keep the password', value: undefined },
  ]);
}

export async function addConnection(services: Services): Promise<void> {
  const { connections, log } = services;
  const server = await askServer(TITLE);
  const { login, secret, session, version, hasPrivileges } = await askLogin(TITLE, (credentials) =>
    connections.newSession({ ...server, credentials }),
  );
  const connection = await ask({
    title: TITLE,
    prompt: `Connected to Proxmox VE ${version}. Enter a name for this connection. Specs can refer to it by this name.`,
    value: new URL(server.endpoint).hostname,
    accept: (name) => connections.add({ name: name.trim(), ...server, login }, secret, session),
  }).catch(async (error: unknown) => {
    await session.close();
    throw error;
  });
  await runCommand('slipway.inventory.focus');
  if (!hasPrivileges) {
    const warning = `${login.user} has no privileges, so it cannot see anything in Proxmox. Assign it a role under Datacenter > Permissions. A token with privilege separation needs its own roles.`;
    return warn(log, warning);
  }
  if (login.kind === 'token') return;
  const next = await askAboutToken();
  await next?.(services, { kind: 'connection', connection });
}
