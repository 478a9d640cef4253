import * as vscode from 'vscode';
import snippets from '../../../../snippets/slipway.json';
import { offersFor, type Offer } from '../../../operations/preview/offers';
import { follow } from '../../../spec/yaml/tree';
import { SECOND } from '../../../support/wait';
import type { Services } from '../../services';
import { rangeOf } from '../../specs/diagnostics';
import { plain } from '../../ui/text';
import { tryWithin, connectionStateOf, readerOf } from '../liveProxmox';
import type { SpecChecks } from '../specChecks';
import { valueAt } from '../text/cursor';
import { inheritedKeysAt } from '../text/inherited';
import { slotAt, type Slot } from '../text/slot';
import { yamlValue, type SpecText } from '../text/specText';
import type { SchemaCompletion } from '../text/yamlService';
import { toRange } from './convert';
import { pathItems, secretItems } from './valueItems';

export const TRIGGER_CHARACTERS = [' ', '[', '/'];

// A reply that comes later is kept, and serves the next keystroke.
const TIMEOUT_MS = 1.5 * SECOND;
const KEY_WITH_OFFERS =
  /^(hosts?|storage|fileStorage|bridge|template|pci|pool|\w*[vV]mid|connection|extends)$/;

function schemaItem(source: SchemaCompletion): vscode.CompletionItem {
  const { label, kind = 1, textEdit, documentation, detail, sortText, filterText } = source;
  // VS Code's kinds count from 0, and the protocol's from 1.
  const item = Object.assign(new vscode.CompletionItem(label, kind - 1), {
    detail,
    sortText,
    filterText,
  });
  item.insertText = new vscode.SnippetString(textEdit?.newText ?? source.insertText ?? label);
  if (textEdit && 'range' in textEdit) item.range = toRange(textEdit.range);
  item.documentation = new vscode.MarkdownString(
    typeof documentation === 'object' ? documentation.value : documentation,
  );
  if (KEY_WITH_OFFERS.test(label))
    item.command = { title: 'Suggest', command: 'editor.action.triggerSuggest' };
  return item;
}

/** They have no prefix in their file, or VS Code would offer a whole spec for `distribution: k3s`. */
function snippetItems({ document }: SpecText): vscode.CompletionItem[] {
  if (document.root?.kind === 'map') return [];
  return Object.entries(snippets).map(([label, { description, body }]) => {
    const item = new vscode.CompletionItem(
      { label, description },
      vscode.CompletionItemKind.Snippet,
    );
    item.insertText = new vscode.SnippetString(body.join('\n'));
    item.sortText = ` ${label}`;
    return item;
  });
}

/** Says what a base has for each key, and adds the names that only a base knows, as of its pools. */
function withInherited(
  items: vscode.CompletionItem[],
  inherited: Map<string, string>,
): vscode.CompletionItem[] {
  const described = [...inherited].map(([label, description]) => {
    const item =
      items.find((one) => one.label === label) ??
      Object.assign(new vscode.CompletionItem(label, vscode.CompletionItemKind.Property), {
        insertText: `${yamlValue(label)}:`,
      });
    item.label = { label: plain(label), description: plain(description) };
    return item;
  });
  return [...new Set([...items, ...described])];
}

function offerItem({ span, isQuoted }: Slot, { value, detail }: Offer): vscode.CompletionItem {
  const label = { label: plain(value), description: plain(detail) };
  const item = new vscode.CompletionItem(label, vscode.CompletionItemKind.Value);
  item.insertText = isQuoted ? value : yamlValue(value);
  item.filterText = value;
  item.range = rangeOf(span);
  return item;
}

/** Undefined when Proxmox cannot be asked, or is slow to answer. */
async function offersAt(
  services: Services,
  uri: vscode.Uri,
  text: SpecText,
  slot: Slot,
): Promise<Offer[] | undefined> {
  const { kind } = slot;
  if (kind === 'connection') {
    return services.connections
      .list()
      .map(({ name, endpoint }) => ({ value: name, detail: endpoint }));
  }
  const state = connectionStateOf(services, uri, text.connectionName);
  if (state.kind !== 'connected') return undefined;
  return tryWithin(services.log, TIMEOUT_MS, async (signal) => {
    return offersFor(await readerOf(services, state.connection), { ...slot, kind }, signal);
  });
}

export function completions(services: Services, checks: SpecChecks): vscode.CompletionItemProvider {
  return {
    async provideCompletionItems(document, position, _token, { triggerCharacter }) {
      const { text } = checks.of(document);
      const slot = slotAt(text, position);
      const offers = slot && (await offersAt(services, document.uri, text, slot));
      if (slot && offers) return offers.map((offer) => offerItem(slot, offer));
      const cursor = valueAt(text, position);
      const paths = cursor ? await pathItems(text, cursor) : [];
      if (triggerCharacter === '/') return paths;
      // A list on every space would take the Enter that was meant for a new line.
      if (triggerCharacter) return cursor?.path.join() === 'extends' ? paths : [];

      const { schemaCompletions } = await import('../text/yamlService');
      const offered = await schemaCompletions(document.getText(), position);
      const canRemove = cursor && follow(text.document.inherited, cursor.path).node;
      const items = offered.filter(({ label }) => label !== 'null' || canRemove);
      const keys = withInherited(items.map(schemaItem), inheritedKeysAt(text, position));
      const secrets = cursor ? secretItems(text, cursor) : [];
      return new vscode.CompletionList(
        [...snippetItems(text), ...secrets, ...paths, ...keys],
        slot !== undefined,
      );
    },
  };
}
