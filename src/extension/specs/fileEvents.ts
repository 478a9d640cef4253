import * as vscode from 'vscode';

type Listener = (uri: vscode.Uri) => unknown;

const listeners = new Set<Listener>();
let watching: vscode.Disposable | undefined;

function watch(): vscode.Disposable {
  // A base or a patch file may have any name.
  const watcher = vscode.workspace.createFileSystemWatcher('**/*');
  const announce = (uri: vscode.Uri): void => listeners.forEach((listener) => listener(uri));
  return vscode.Disposable.from(
    watcher.onDidCreate(announce),
    watcher.onDidChange(announce),
    watcher.onDidDelete(announce),
    watcher,
  );
}

/** All listeners share one watcher of the workspace. */
export function onFileEvent(listener: Listener): vscode.Disposable {
  watching ??= watch();
  listeners.add(listener);
  return new vscode.Disposable(() => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    watching?.dispose();
    watching = undefined;
  });
}
