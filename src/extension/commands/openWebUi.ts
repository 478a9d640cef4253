import * as vscode from 'vscode';
import { webUiUrl, type WebUiTarget } from '../../proxmox/webUi';
import { guestChoices, hostChoices, readAll, type HostTarget } from '../guests/choose';
import { nodesOf, type ConnectionNode, type GuestNode, type StorageNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { choose } from '../ui/prompts';

type Place = ConnectionNode | GuestNode | StorageNode | HostTarget;

function targetOf(place: Place): WebUiTarget | undefined {
  if ('guest' in place) return place.guest;
  if ('storage' in place) return { host: place.storage.host, storage: place.storage.name };
  return 'host' in place ? { host: place.host.name } : undefined;
}

async function choosePlace(services: Services): Promise<Place> {
  const listed = await readAll(services);
  return choose<Place>('Open in Web UI', 'Choose a connection, a host or a guest', [
    ...listed.map(({ connection }) => {
      const value = { kind: 'connection', connection } as const;
      return { label: connection.name, icon: 'server-environment', value };
    }),
    ...hostChoices(services, listed),
    ...guestChoices(services, listed, () => true),
  ]);
}

export async function openWebUi(services: Services, argument: unknown): Promise<void> {
  const rows = nodesOf(['connection', 'host', 'guest', 'storage'], argument);
  for (const place of rows.length > 0 ? rows : [await choosePlace(services)]) {
    if (place.connection.simulated) return inform(services.log, 'The demo has no web UI.');
    const { client } = await services.connections.session(place.connection);
    await vscode.env.openExternal(vscode.Uri.parse(webUiUrl(client, targetOf(place))));
  }
}
