import * as vscode from 'vscode';
import snippets from '../../../../snippets/slipway.json';
import type { SpecPath } from '../../../spec/model';
import { follow } from '../../../spec/yaml/tree';
import type { Services } from '../../services';
import { plain } from '../../ui/text';
import type { SpecChecks } from '../specChecks';
import { mapAt, valueAt } from '../text/cursor';
import { inheritedKeysAt } from '../text/inherited';
import { keyOf, sectionSnippetsFor, type SectionSnippet } from '../text/sectionSnippets';
import { slotAt, slotKindAt } from '../text/slot';
import { yamlValue, type SpecText } from '../text/specText';
import { isChoice, isSecret } from '../text/valueKinds';
import type { SchemaCompletion } from '../text/yamlService';
import { toRange } from './convert';
import { offerItems } from './offers';
import { pathItems, secretItems } from './valueItems';

export const TRIGGER_CHARACTERS = [' ', '[', '/'];

function hasValuesToOffer(text: SpecText, path: SpecPath): boolean {
  const isListed = isChoice(text, { path }) || isSecret(text, { path });
  return isListed || slotKindAt(path) !== undefined || path.join() === 'extends';
}

/** `opensValues` opens the list of values as soon as the key is accepted. */
function schemaItem(source: SchemaCompletion, opensValues: boolean): vscode.CompletionItem {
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
  if (opensValues && item.kind === vscode.CompletionItemKind.Property)
    item.command = { title: 'Suggest', command: 'editor.action.triggerSuggest' };
  return item;
}

/** The snippet file has no prefixes, or VS Code would offer a whole spec at `distribution: k3s`. */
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

function sectionItem(snippet: SectionSnippet): vscode.CompletionItem {
  const label = { label: keyOf(snippet), description: snippet.description };
  const item = new vscode.CompletionItem(label, vscode.CompletionItemKind.Snippet);
  item.insertText = new vscode.SnippetString(snippet.body.join('\n'));
  return item;
}

/** Shows each key's inherited value, and adds keys that only a base defines, such as its pools. */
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

export function completions(services: Services, checks: SpecChecks): vscode.CompletionItemProvider {
  return {
    async provideCompletionItems(document, position, _token, { triggerCharacter }) {
      const { text } = checks.of(document);
      const slot = slotAt(text, position);
      const offers = slot && (await offerItems(services, document.uri, text, slot));
      if (offers) return offers;
      const cursor = valueAt(text, position);
      const paths = cursor ? await pathItems(text, cursor) : [];
      if (triggerCharacter === '/') return paths;
      // If every space opened a list, it would capture an Enter that was meant for a new line.
      const awaitsValue = cursor?.before === '' && hasValuesToOffer(text, cursor.path);
      if (triggerCharacter && !awaitsValue) return [];

      const { schemaCompletions } = await import('../text/yamlService');
      const offered = await schemaCompletions(document.getText(), position);
      const canRemove = cursor && follow(text.document.inherited, cursor.path).node;
      const items = offered.filter(({ label }) => label !== 'null' || canRemove);
      const map = mapAt(text, position);
      // The first key of a list's item, or a key between braces, parses as a value.
      const parent = map?.path ?? cursor?.path ?? [];
      const own = items.map((item) =>
        schemaItem(item, hasValuesToOffer(text, [...parent, item.label])),
      );
      const keys = withInherited(own, inheritedKeysAt(text, position));
      const sections = map && text.document.root?.kind === 'map' ? sectionSnippetsFor(map) : [];
      const secrets = cursor ? secretItems(text, cursor) : [];
      return new vscode.CompletionList(
        [...snippetItems(text), ...secrets, ...paths, ...keys, ...sections.map(sectionItem)],
        slot !== undefined,
      );
    },
  };
}
