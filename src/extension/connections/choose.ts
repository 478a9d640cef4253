import { SlipwayError } from '../../support/errors';
import { commandOffer } from '../ui/commands';
import { ErrorWithOffers } from '../ui/messages';
import { choose } from '../ui/prompts';
import type { Connection } from './connections';

export function noConnection(): SlipwayError {
  return new ErrorWithOffers(new SlipwayError('There is no connection to Proxmox yet.'), [
    commandOffer('Add Connection', 'slipway.addConnection'),
    commandOffer('Try the Demo', 'slipway.tryDemo'),
  ]);
}

/** Asks only when there are several. */
export async function chooseConnection(
  connections: Connection[],
  title: string,
): Promise<Connection> {
  const [first, ...others] = connections;
  if (!first) throw noConnection();
  if (others.length === 0) return first;
  const choices = connections.map((connection) => {
    return { label: connection.name, description: connection.endpoint, value: connection };
  });
  return choose(title, 'Choose a connection', choices);
}
