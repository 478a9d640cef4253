/** Completion of the forms of a secret, and of paths. */
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { rangeOf } from '../../specs/diagnostics';
import { plain } from '../../ui/text';
import type { Cursor } from '../text/cursor';
import type { SpecText } from '../text/specText';
import { isSecret, pathAt, SECRET_FORMS } from '../text/valueKinds';

const { File, Folder, Snippet } = vscode.CompletionItemKind;

export function secretItems(text: SpecText, cursor: Cursor): vscode.CompletionItem[] {
  if (cursor.isQuoted || !isSecret(text, cursor)) return [];
  return SECRET_FORMS.map(([snippet, description], index) => {
    const label = snippet.replace(/\$\{\d:(\w+)\}/g, '$1');
    const item = new vscode.CompletionItem({ label, description }, Snippet);
    item.insertText = new vscode.SnippetString(snippet);
    item.range = rangeOf(cursor.span);
    item.sortText = ` ${index}`;
    return item;
  });
}

function pathItem(
  cursor: Cursor,
  start: string,
  name: string,
  isFolder: boolean,
): vscode.CompletionItem {
  const item = new vscode.CompletionItem(plain(name), isFolder ? Folder : File);
  const path = `${start}${name}${isFolder ? '/' : ''}`;
  item.insertText = cursor.isQuoted || /^[\w.~/][\w./-]*$/.test(path) ? path : JSON.stringify(path);
  item.filterText = path;
  item.range = rangeOf(cursor.span);
  if (isFolder) item.command = { title: 'Suggest', command: 'editor.action.triggerSuggest' };
  return item;
}

export async function pathItems(text: SpecText, cursor: Cursor): Promise<vscode.CompletionItem[]> {
  const { sources } = text.document;
  const path = pathAt(text, cursor);
  if (path === undefined || !sources.origin) return [];
  const start = /^(.*\/|@)?/.exec(cursor.before)?.[0] ?? '';
  const written = path === cursor.before + cursor.after ? start : start.slice(1);
  const folder = vscode.Uri.file(sources.resolve(written, [0, 0]));
  const entries = await vscode.workspace.fs.readDirectory(folder).then(undefined, () => []);
  const ownName = written ? undefined : basename(sources.origin.path);
  return entries.flatMap(([name, type]) => {
    const isFolder = (type & vscode.FileType.Directory) !== 0;
    const fits = isFolder || cursor.path[0] !== 'extends' || /\.ya?ml$/.test(name);
    const isOffered = fits && name !== ownName && name !== '.git';
    return isOffered ? pathItem(cursor, start, name, isFolder) : [];
  });
}
