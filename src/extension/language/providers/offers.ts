/** Completion of values from Proxmox, upstream release lists or the rest of the spec. */
import * as vscode from 'vscode';
import { offersFor, type Offer } from '../../../operations/preview/offers';
import { newestReleases, versionOffers } from '../../../operations/preview/versionOffers';
import { SECOND } from '../../../support/wait';
import type { Connection } from '../../connections/connections';
import type { Services } from '../../services';
import { rangeOf } from '../../specs/diagnostics';
import { plain } from '../../ui/text';
import { connectionStateOf, readerOf, tryWithin } from '../liveProxmox';
import { addonOffers, networkOffers, versionChoices } from '../text/ownOffers';
import type { Slot } from '../text/slot';
import { yamlValue, type SpecText } from '../text/specText';

// A late reply is cached for the next keystroke.
const TIMEOUT_MS = 1.5 * SECOND;

function offerItem({ span, isQuoted }: Slot, { value, detail }: Offer): vscode.CompletionItem {
  const label = { label: plain(value), description: plain(detail) };
  const item = new vscode.CompletionItem(label, vscode.CompletionItemKind.Value);
  item.insertText = isQuoted ? value : yamlValue(value);
  item.filterText = value;
  item.range = rangeOf(span);
  return item;
}

/** If the spec has mirrors, assume that this computer should not contact upstream. */
async function versionItems(
  { connections, log }: Services,
  connection: Connection | undefined,
  text: SpecText,
  slot: Slot,
): Promise<vscode.CompletionItem[]> {
  const choices = versionChoices(text, slot);
  const releases =
    connection && !text.document.nodeAt(['mirrors'])
      ? await tryWithin(log, TIMEOUT_MS, async () => {
          return newestReleases(await connections.session(connection), choices);
        })
      : undefined;
  return versionOffers(choices, releases).map((offer, index) =>
    Object.assign(offerItem(slot, offer), { sortText: String(index) }),
  );
}

/** Undefined if Proxmox is unavailable or responds too slowly. */
export async function offerItems(
  services: Services,
  uri: vscode.Uri,
  text: SpecText,
  slot: Slot,
): Promise<vscode.CompletionItem[] | undefined> {
  const { kind } = slot;
  const itemsOf = (offers: Offer[]): vscode.CompletionItem[] =>
    offers.map((offer) => offerItem(slot, offer));
  const state = connectionStateOf(services, uri, text.connectionName);
  const connection = state.kind === 'connected' ? state.connection : undefined;
  switch (kind) {
    case 'connection': {
      const all = services.connections.list();
      return itemsOf(all.map(({ name, endpoint }) => ({ value: name, detail: endpoint })));
    }
    case 'networkName':
      return itemsOf(networkOffers(text));
    case 'addonName':
      return itemsOf(addonOffers(text, slot));
    case 'version':
    case 'kubernetesVersion':
    case 'addonVersion':
      return versionItems(services, connection, text, slot);
    default:
      if (!connection) return undefined;
      return tryWithin(services.log, TIMEOUT_MS, async (signal) => {
        const client = await readerOf(services, connection);
        return itemsOf(await offersFor(client, { ...slot, kind }, signal));
      });
  }
}
