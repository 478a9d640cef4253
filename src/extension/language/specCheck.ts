import type * as vscode from 'vscode';
import { previewCluster, type Preview } from '../../operations/preview/preview';
import type { ClusterSpec, LocatedProblem } from '../../spec/model';
import { printable } from '../../support/lines';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import { originInEditor } from '../specs/editorOrigin';
import type { ShownProblem } from '../specs/problemLayers';
import { summarize } from '../ui/messages';
import { connectionStateOf, readAfresh, readerOf } from './liveProxmox';
import type { SpecStatus } from './text/specStatus';
import { SpecText } from './text/specText';

const PAUSE_MS = 300;
/** A longer spec takes too long to parse on every keystroke. */
const MOST_LINES_READ_AT_ONCE = 1000;
const BUSY_POLL_MS = 1000;

/** Keeps one open spec's problems and status current. */
export class SpecCheck {
  status: SpecStatus = { kind: 'checking' };
  private parsed: { version: number | undefined; text: SpecText } | undefined;
  private live: ShownProblem[] = [];
  private isOutdated = false;
  private timer: NodeJS.Timeout | undefined;
  private asking: AbortController | undefined;

  constructor(
    private readonly services: Services,
    private readonly document: vscode.TextDocument,
    private readonly onChange: () => void,
  ) {}

  /** The current text. The first access to each version publishes its problems. */
  get text(): SpecText {
    const { version } = this.document;
    if (this.parsed?.version === version) return this.parsed.text;
    const text = new SpecText(this.document.getText(), originInEditor(this.document.uri));
    this.live = this.parsed ? text.carryOver(this.live, this.parsed.text) : [];
    this.parsed = { version, text };
    this.publish();
    return text;
  }

  /** Whether the spec is a base that leaves a required key to the specs that extend it. */
  get isBase(): boolean {
    const { problemsAsBase, document } = this.text;
    if (!problemsAsBase) return false;
    return !document.nodeAt(['name']) || this.services.specs.isExtended(this.document.uri);
  }

  get preview(): Preview | undefined {
    return this.status.kind === 'checked' ? this.status.preview : undefined;
  }

  /** Shows the offline problems now, and checks against Proxmox again once typing pauses. */
  restart(): void {
    if (this.document.lineCount <= MOST_LINES_READ_AT_ONCE) void this.text;
    this.checkAfter(PAUSE_MS);
    this.setStatus({ kind: 'checking' });
  }

  /** Reads the spec again if this is one of its bases or patch files. */
  followChangeOf({ scheme, fsPath }: vscode.Uri): void {
    if (scheme !== 'file' || !this.parsed?.text.document.usesFile(fsPath)) return;
    this.parsed.version = undefined;
    this.services.diagnostics.dropPlanned(this.document.uri);
    this.restart();
  }

  /** Call when other specs have changed, since one of them may now extend this spec. */
  reconsider(): void {
    if (this.parsed?.text.problemsAsBase) this.refresh();
  }

  /** Call after a command has read or changed Proxmox. */
  restartAfresh(): void {
    this.isOutdated = true;
    this.live = [];
    this.restart();
  }

  /** Checks again, unless a check is pending. The current results stay visible meanwhile. */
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
    // VS Code sends no event when a file outside the workspace changes.
    if (this.parsed?.text.document.sources.namedPaths.length) this.parsed.version = undefined;
    const { spec, connectionName, document } = this.text;
    const state = connectionStateOf(this.services, this.document.uri, connectionName);
    if (!spec) {
      this.publish();
      const errorCount = this.problems.filter(({ severity }) => severity === 'error').length;
      const hasName = document.nodeAt(['name']) !== undefined;
      return this.setStatus(
        errorCount > 0 ? { kind: 'invalid', errorCount } : { kind: 'base', hasName },
      );
    }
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

  private get problems(): LocatedProblem[] {
    const { problems, problemsAsBase = problems } = this.text;
    return this.isBase ? problemsAsBase : problems;
  }

  private publish(): void {
    const { problems, live, text } = this;
    const parsed = [...problems, ...text.errorsElsewhere([...problems, ...live])];
    this.services.diagnostics.showChecked(this.document.uri, parsed, live);
  }

  private setStatus(status: SpecStatus): void {
    const isSame = status.kind === 'checking' && this.status.kind === 'checking';
    this.status = status;
    if (!isSame) this.onChange();
  }
}
