/** Reverts a merge without losing what the user or kubectl has changed since. */
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { KubeconfigDocument, type Entry, type Kind } from './document';
import { withLocks } from './lock';
import { deleteFile, readTextFile, saveText } from './storage';
import { KubeconfigView } from './view';

export interface UndoResult {
  /** Entries that were kept because they were edited or are in use, such as `context "lab"`. */
  kept: string[];
}

interface FileChange {
  file: string;
  /** Absent if the merge created the file. */
  before: string | undefined;
  after: string;
}

// Contexts go first, because a cluster or a user is kept while a context uses it.
const UNDO_ORDER: Kind[] = ['context', 'user', 'cluster'];

function entryIn(document: KubeconfigDocument, { kind, name }: Entry): Entry | undefined {
  return document.entries(kind).find((entry) => entry.name === name);
}

/** False if the entry has to stay as it is. */
function undoEntry(view: KubeconfigView, before: Entry | undefined, after: Entry): boolean {
  const { kind, name } = after;
  const document = view.document(after.document.source);
  const now = entryIn(document, after);
  if (!now) return true;
  if (!before) {
    const isUsed = kind !== 'context' && view.contextsUsing(now).length > 0;
    if (isUsed || !isDeepStrictEqual(now.settings, after.settings)) return false;
    document.remove(kind, name);
    return true;
  }
  const differs = (entry: Entry) => (key: string) =>
    !isDeepStrictEqual(entry.settings[key], after.settings[key]);
  const merged = Object.keys({ ...before.settings, ...after.settings }).filter(differs(before));
  // A mix of the old and the new credentials would not work.
  if (merged.some(differs(now))) return false;
  if (merged.length > 0) {
    document.update(
      kind,
      name,
      Object.fromEntries(merged.map((key) => [key, before.settings[key]])),
    );
  }
  return true;
}

function undoEntries(view: KubeconfigView, changes: FileChange[], formerContext = ''): string[] {
  const pairs = changes.map(({ file, before = '', after }) => ({
    before: new KubeconfigDocument(file, before),
    after: new KubeconfigDocument(file, after),
  }));
  const wasThere = view.find('context', view.currentContext) !== undefined;
  const kept = UNDO_ORDER.flatMap((kind) =>
    pairs.flatMap(({ before, after }) =>
      after.entries(kind).filter((entry) => !undoEntry(view, entryIn(before, entry), entry)),
    ),
  );
  for (const { before, after } of pairs) {
    const now = view.document(after.source);
    const wasSwitched = before.currentContext !== after.currentContext;
    if (wasSwitched && now.currentContext === after.currentContext) {
      now.setCurrentContext(before.currentContext ?? '');
    }
  }
  // The user may have switched to the merged context since.
  if (wasThere && view.currentContext && !view.find('context', view.currentContext)) {
    view.documents.find((document) => document.currentContext)?.setCurrentContext(formerContext);
  }
  return kept.map(({ kind, name }) => `${kind} "${name}"`);
}

/** Whether the file is unchanged since the merge, apart from a switch to the added context. */
function isAsMerged({ file, before = '', after }: FileChange, text: string | undefined): boolean {
  if (text === after) return true;
  const former = new KubeconfigDocument(file, before);
  const merged = new KubeconfigDocument(file, after);
  const added = merged.entries('context').find((entry) => !entryIn(former, entry));
  if (!added) return false;
  merged.setCurrentContext(added.name);
  return text === merged.toString();
}

/** Call it after the view was edited and before it is saved. */
export function prepareUndo(
  view: KubeconfigView,
  formerContext: string | undefined,
): () => Promise<UndoResult> {
  const files = view.documents.map((document) => document.source);
  const changes = view.documents
    .filter((document) => document.changed)
    .map((document): FileChange => {
      const before = existsSync(document.source) ? document.text : undefined;
      return { file: document.source, before, after: document.toString() };
    });

  return () =>
    withLocks(files, {}, async () => {
      const texts = await Promise.all(changes.map(({ file }) => readTextFile(file)));
      if (
        files.length === 1 &&
        changes.every((change, index) => isAsMerged(change, texts[index]))
      ) {
        for (const { file, before } of changes) {
          await (before === undefined ? deleteFile(file) : saveText(file, before));
        }
        return { kept: [] };
      }
      const present = await KubeconfigView.load(files);
      const kept = undoEntries(present, changes, formerContext);
      await present.save();
      return { kept };
    });
}
