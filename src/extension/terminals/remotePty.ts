import * as vscode from 'vscode';
import type { RemoteTerminal, TerminalOptions } from '../../machines/access/remoteTerminal';
import { describeError } from '../../support/errors';
import { printable } from '../../support/lines';

const DIM = '\x1b[2m';
const RESET = '\x1b[0m';

/**
 * Connects a VS Code terminal to a remote one. The remote terminal opens first, so that a failure
 * leaves no empty tab.
 */
export class RemotePty implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  private readonly closed = new vscode.EventEmitter<void>();
  readonly onDidWrite = this.written.event;
  readonly onDidClose = this.closed.event;
  /** Output that arrived before VS Code opened the terminal. */
  private early: string[] | undefined = [];
  private remote: RemoteTerminal | undefined;
  isOver = false;

  readonly options: TerminalOptions = {
    size: { columns: 80, rows: 24 },
    onData: (text) => this.print(text),
    onNotice: (text) => this.notify(text),
  };

  attach(remote: RemoteTerminal): void {
    this.remote = remote;
    void remote.ended.then(({ error, exitCode }) => {
      this.isOver = true;
      if (!error && !exitCode && !this.early) return this.closed.fire();
      const status = exitCode
        ? `The session ended with status ${exitCode}.`
        : 'The session has ended.';
      this.notify(`${error ? describeError(error) : status}\nPress a key to close this terminal.`);
    });
  }

  notify(text: string): void {
    const lines = printable(text).replaceAll('\n', '\r\n');
    const isFirst = this.early?.length === 0;
    this.print(`${isFirst ? '' : '\r\n'}${DIM}${lines}${RESET}\r\n`);
  }

  open(dimensions: vscode.TerminalDimensions | undefined): void {
    const early = this.early ?? [];
    this.early = undefined;
    this.print(early.join(''));
    if (dimensions) this.setDimensions(dimensions);
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    this.remote?.resize({ columns, rows });
  }

  handleInput(text: string): void {
    if (this.isOver) this.closed.fire();
    else this.remote?.write(text);
  }

  close(): void {
    this.remote?.close();
  }

  private print(text: string): void {
    if (this.early) this.early.push(text);
    else this.written.fire(text);
  }
}
