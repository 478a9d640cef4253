/** The notes that accompany a status. A remedy is data, so that the editor can offer it. */

export type Remedy =
  | 'apply'
  | 'start'
  | 'restart'
  | 'patch'
  | 'upgrade'
  | 'renew-certificates'
  | 'merge-kubeconfig'
  | 'back-up'
  | 'restore-host'
  | 'give-up-host';

export interface Note {
  text: string;
  remedy?: Remedy;
  /** The machines that the note is about. */
  only?: string[];
}

export function asNotes(texts: string[], remedy?: Remedy): Note[] {
  return texts.map((text) => ({ text, remedy }));
}

export function textsOf(notes: Note[]): string[] {
  return notes.map(({ text }) => text);
}
