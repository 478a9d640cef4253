import type * as vscode from 'vscode';
import { previewCluster, type Preview } from '../../operations/preview/preview';
import type { ClusterSpec } from '../../spec/model';
import { printable } from '../../support/lines';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import type { ShownProblem } from '../specs/problemLayers';
import { summarize } from '../ui/messages';
import { connectionStateOf, readAfresh, readerOf } from './liveProxmox';
import type { SpecStatus } from './text/specStatus';
import { SpecText } from './text/specText';

const PAUSE_MS = 300;
/** A longer spec takes too long to read at every keystroke. */
const MOST_LINES_READ_AT_ONCE = 1000;
const BUSY_POLL_MS = 1000;

/** Keeps one open spec's problems and status current. */
export class SpecCheck {
  status: SpecStatus = { kind: 'checking' };
  private parsed: { version: number; text: SpecText } | undefined;
  private live: ShownProblem[] = [];
  private isOutdated = false;
  private timer: NodeJS.Timeout | undefined;
  private asking: AbortController | undefined;

  constructor(
    private readonly services: Services,
    private readonly document: vscode.TextDocument,
    private readonly onChange: () => void,
  ) {}

  /** The text as it is now. Its problems are published the first time that it is asked for. */
  get text(): SpecText {
    const { version } = this.document;
    if (this.parsed?.version === version) return this.parsed.text;
    const text = new SpecText(this.document.getText());
    this.live = this.parsed ? text.carryOver(this.live, this.parsed.text) : [];
    this.parsed = { version, text };
    this.publish();
    return text;
  }

  get preview(): Preview | undefined {
    return this.status.kind === 'checked' ? this.status.preview : undefined;
  }

  /** Shows the text's own problems now, and asks Proxmox again once the typing pauses. */
  restart(): void {
    if (this.document.lineCount <= MOST_LINES_READ_AT_ONCE) void this.text;
    this.checkAfter(PAUSE_MS);
    this.setStatus({ kind: 'checking' });
  }

  /** For when a command has looked at Proxmox, or changed it. */
  restartAfresh(): void {
    this.isOutdated = true;
    this.live = [];
    this.restart();
  }

  /** Looks again, unless that is about to happen anyway. What is shown stays meanwhile. */
  refresh(): void {
    if (!this.timer && !this.asking) this.checkAfter(0);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.asking?.abort();
    this.timer = this.asking = undefined;
  }

  private checkAfter(delayMs: number): void {
    this.dispose();
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.check();
    }, delayMs);
  }

  private check(): void {
    const { spec, errorCount, connectionName } = this.text;
    const state = connectionStateOf(this.services, this.document.uri, connectionName);
    if (!spec) return this.setStatus({ kind: 'invalid', errorCount });
    if (state.kind !== 'connected') return this.conclude(state);

    const { connection } = state;
    if (this.services.runs.clustersOn(connection).includes(spec.name)) {
      // Halfway through a run, its own locks and boot ISOs would look like problems.
      this.isOutdated = true;
      if (this.status.kind !== 'busy') this.conclude({ kind: 'busy', connection });
      return this.checkAfter(BUSY_POLL_MS);
    }
    const asking = (this.asking = new AbortController());
    void this.ask(connection, spec, asking.signal).then((status) => {
      if (asking.signal.aborted) return;
      this.asking = undefined;
      this.conclude(status);
    });
  }

  private async ask(
    connection: Connection,
    spec: ClusterSpec,
    signal: AbortSignal,
  ): Promise<SpecStatus> {
    try {
      if (this.isOutdated) await readAfresh(this.services, connection);
      this.isOutdated = false;
      const preview = await previewCluster(await readerOf(this.services, connection), spec, signal);
      return { kind: 'checked', connection, preview };
    } catch (error) {
      const reason = printable(summarize(error));
      if (!signal.aborted) this.services.log.debug(`${spec.name} was not checked: ${reason}`);
      return { kind: 'failed', connection, reason };
    }
  }

  private conclude(status: SpecStatus): void {
    const { problems = [], notices = [] } = status.kind === 'checked' ? status.preview : {};
    const { locate } = this.text;
    this.live = [
      ...problems.map(locate),
      ...notices.map((notice) => ({ ...locate(notice), isNotice: true })),
    ];
    this.publish();
    this.setStatus(status);
  }

  private publish(): void {
    this.services.diagnostics.showChecked(this.document.uri, this.text.problems, this.live);
  }

  private setStatus(status: SpecStatus): void {
    const isSame = status.kind === 'checking' && this.status.kind === 'checking';
    this.status = status;
    if (!isSame) this.onChange();
  }
}
