import * as vscode from 'vscode';
import type { RemoteTerminal, TerminalOptions } from '../../machines/access/remoteTerminal';
import type { Connection, Connections } from '../connections/connections';
import { withProgress } from '../ui/progress';
import { plain } from '../ui/text';
import { RemotePty } from './remotePty';

export interface TerminalRequest {
  connection: Connection;
  name: string;
  icon: string;
  /** If an open terminal has the same key, that terminal is shown instead of a new one. */
  key?: string;
  /** The first line that the terminal prints. */
  greeting?: string;
  open(options: TerminalOptions): Promise<RemoteTerminal>;
}

interface Opened {
  request: TerminalRequest;
  pty: RemotePty;
}

/** The consoles and SSH shells of this window. They end with their connection's session. */
export class OpenTerminals {
  private readonly opened = new Map<vscode.Terminal, Opened>();
  /** The keys of the terminals that are still connecting. */
  private readonly opening = new Set<string>();
  private readonly closing = vscode.window.onDidCloseTerminal((closed) => {
    this.opened.get(closed)?.pty.close();
    this.opened.delete(closed);
  });

  constructor(connections: Connections) {
    connections.on('reset', (id) => {
      for (const [terminal, { request }] of this.opened) {
        if (request.connection.id === id) terminal.dispose();
      }
    });
  }

  async show(request: TerminalRequest): Promise<void> {
    const { key } = request;
    if (!key) return this.open(request);
    for (const [terminal, other] of this.opened) {
      if (other.request.key === key && !other.pty.isOver) return terminal.show();
    }
    if (this.opening.has(key)) return;
    this.opening.add(key);
    await this.open(request).finally(() => this.opening.delete(key));
  }

  dispose(): void {
    for (const { pty } of this.opened.values()) pty.close();
    this.closing.dispose();
  }

  private async open(request: TerminalRequest): Promise<void> {
    const { connection, greeting } = request;
    const pty = new RemotePty();
    if (greeting) pty.notify(greeting);
    const name = connection.simulated ? `${request.name} (simulated)` : request.name;
    const remote = await withProgress(`Opening ${name}`, ({ signal }) => {
      return request.open({ ...pty.options, signal });
    });
    pty.attach(remote);
    const iconPath = new vscode.ThemeIcon(request.icon);
    const terminal = vscode.window.createTerminal({ name: plain(name), pty, iconPath });
    this.opened.set(terminal, { request, pty });
    terminal.show();
  }
}
