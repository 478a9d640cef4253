import * as vscode from 'vscode';
import { originOnDisk } from '../../operations/validate';
import type { SpecOrigin } from '../../spec/files/sources';

/** Reads a spec's bases and patch files, including unsaved edits in the editor. */
export function originInEditor({ scheme, fsPath }: vscode.Uri): SpecOrigin | undefined {
  if (scheme !== 'file') return undefined;
  const disk = originOnDisk(fsPath);
  function read(path: string): string | Uint8Array {
    const edited = vscode.workspace.textDocuments.find(
      ({ uri, isDirty }) =>
        isDirty && uri.scheme === 'file' && disk.realPath(uri.fsPath) === disk.realPath(path),
    );
    return edited?.getText() ?? disk.read(path);
  }
  return { ...disk, read };
}
