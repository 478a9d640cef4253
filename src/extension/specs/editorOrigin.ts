import * as vscode from 'vscode';
import { originOnDisk } from '../../operations/validate';
import type { SpecOrigin } from '../../spec/files/sources';

/** A spec's bases and patch files as the editor has them, saved or not. */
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
