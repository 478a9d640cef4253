import { KubeconfigDocument, type Entry, type Kind } from './document';
import { checkSize } from './size';
import { readTextFile, saveText } from './storage';

/** Several files as kubectl sees them: the first to define a name or a current context wins. */
export class KubeconfigView {
  constructor(readonly documents: KubeconfigDocument[]) {}

  /** A missing file reads as an empty kubeconfig. */
  static async load(files: string[]): Promise<KubeconfigView> {
    const texts = await Promise.all(
      files.map(async (source) => ({ source, text: (await readTextFile(source)) ?? '' })),
    );
    checkSize(texts);
    return new KubeconfigView(
      texts.map(({ source, text }) => new KubeconfigDocument(source, text)),
    );
  }

  get currentContext(): string | undefined {
    return this.documents.find((document) => document.currentContext)?.currentContext;
  }

  /** Includes entries that an earlier file hides. */
  all(kind: Kind): Entry[] {
    return this.documents.flatMap((document) => document.entries(kind));
  }

  find(kind: Kind, name: unknown): Entry | undefined {
    return this.all(kind).find((entry) => entry.name === name);
  }

  contextsUsing({ kind, name }: Entry): Entry[] {
    return this.all('context').filter((context) => context.settings[kind] === name);
  }

  document(file: string): KubeconfigDocument {
    const document = this.documents.find(({ source }) => source === file);
    if (!document) throw new Error(`${file} was not loaded`);
    return document;
  }

  /** Writes the files that changed, and maps each to its backup. */
  async save(): Promise<Map<string, string | undefined>> {
    const backups = new Map<string, string | undefined>();
    for (const document of this.documents) {
      const { changed, source } = document;
      if (changed) backups.set(source, await saveText(source, document.toString()));
    }
    return backups;
  }
}
