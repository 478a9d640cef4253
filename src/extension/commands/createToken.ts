import { getVersion } from '../../proxmox/cluster';
import { FEATURES, type FeatureId } from '../../proxmox/privileges';
import * as tokens from '../../proxmox/token';
import { isCancellation, SlipwayError } from '../../support/errors';
import { chooseConnection } from '../connections/choose';
import { nodeOf } from '../inventory/nodes';
import type { Services } from '../services';
import type { Offer } from '../ui/commands';
import { ErrorWithOffers, inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { choose, chooseMany } from '../ui/prompts';
import { connectionToChange } from './connectionToChange';

const COMMANDS_TITLE = 'Show Token Commands';

function askFeatures(title: string): Promise<FeatureId[]> {
  const choices = FEATURES.map(({ id, title: label, isDefault }) => {
    return { label, picked: isDefault, value: id };
  });
  return chooseMany(title, 'Choose what the token is allowed to do', choices);
}

async function majorVersion({ connections }: Services, argument: unknown): Promise<number> {
  if (connections.list().length === 0) {
    const choices = [9, 8].map((major) => ({ label: `Proxmox VE ${major}`, value: major }));
    return choose(COMMANDS_TITLE, 'Which version do you run?', choices);
  }
  const connection =
    nodeOf('connection', argument)?.connection ??
    (await chooseConnection(connections.list(), COMMANDS_TITLE));
  const { client } = await connections.session(connection);
  const title = `Reading the version of ${connection.name}`;
  return (await withProgress(title, ({ signal }) => getVersion(client, signal))).major;
}

export async function showTokenCommands(services: Services, argument: unknown): Promise<void> {
  const major = await majorVersion(services, argument);
  const lines = [
    `# Run these as root on a Proxmox VE ${major} host. The last one prints the token's secret.`,
    '# Then enter the token in "Proxmox: Log In" or "Proxmox: Add Connection".',
    ...tokens.pveumCommands({ major }, await askFeatures(COMMANDS_TITLE)),
  ];
  await services.documents.show({ title: 'pveum commands', language: 'shellscript', lines });
}

export async function createToken(services: Services, argument: unknown): Promise<void> {
  const { connections, log } = services;
  const title = 'Create API Token';
  const connection = await connectionToChange(services, argument, title);
  const showCommands: Offer = {
    title: 'Show pveum Commands',
    run: () => showTokenCommands(services, { kind: 'connection', connection }),
  };
  if (connection.login.kind === 'token') {
    const hint =
      'To create another token, first run "Proxmox: Log In" with the password of an administrator.';
    const error = new SlipwayError(`${connection.name} already uses a token.`, { hint });
    throw new ErrorWithOffers(error, [showCommands]);
  }

  const features = await askFeatures(title);
  const { client } = await connections.session(connection);
  const made = await withProgress(`Creating a token on ${connection.name}`, ({ signal }) =>
    tokens.createToken(client, features, signal),
  ).catch((error: unknown) => {
    throw isCancellation(error) ? error : new ErrorWithOffers(error, [showCommands]);
  });
  const login = { kind: 'token', user: made.id } as const;
  await connections.update(connection, { login }, { secret: made.token });
  inform(
    log,
    `${connection.name} now uses the token ${made.id}, with the role ${made.role}. The password is no longer stored.`,
  );
}
