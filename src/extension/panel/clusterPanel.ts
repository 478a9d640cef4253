import * as vscode from 'vscode';
import type { ClusterJob } from '../runs/clusterJob';
import type { ClusterRun } from '../runs/clusterRun';
import { throttle } from '../ui/throttle';
import { pageHtml } from './page';
import type { FromWebview, Request } from './protocol';
import { messageFor } from './view';

const REDRAW_MS = 150;
/** Keeps the timeline moving while no step reports. */
const TICK_MS = 1000;

/** Shows the latest job of one spec. It outlives its tab, which can be closed and opened again. */
export class ClusterPanel {
  /** Disposed together with the panel. */
  readonly subscriptions: vscode.Disposable[] = [];
  private tab: vscode.WebviewPanel | undefined;
  private shownRun: ClusterRun | undefined;
  private watchedStepIds: string[] = [];
  private readonly redraw = throttle(REDRAW_MS, () => this.draw());
  private readonly tick = throttle(TICK_MS, () => this.draw());

  constructor(
    private readonly extensionUri: vscode.Uri,
    private current: ClusterJob,
    private readonly onRequest: (request: Request) => void,
  ) {
    this.follow(current);
  }

  get job(): ClusterJob {
    return this.current;
  }

  get isVisible(): boolean {
    return this.tab?.visible ?? false;
  }

  get isActive(): boolean {
    return this.tab?.active ?? false;
  }

  /** Whether a run is in progress, or has ended while the tab was closed or hidden. */
  get hasUnseenRun(): boolean {
    const { run } = this.job.state;
    return run !== undefined && run !== this.shownRun;
  }

  follow(job: ClusterJob): void {
    this.current.removeAllListeners('change');
    this.current = job.on('change', () => this.redraw.request());
    this.draw();
  }

  reveal(): void {
    if (this.tab) this.tab.reveal();
    else this.tab = this.openTab();
  }

  dispose(): void {
    this.redraw.dispose();
    this.tick.dispose();
    for (const subscription of this.subscriptions) subscription.dispose();
    this.tab?.dispose();
  }

  private get title(): string {
    return this.job.proposal.target.label;
  }

  private openTab(): vscode.WebviewPanel {
    const folder = vscode.Uri.joinPath(this.extensionUri, 'dist', 'webview');
    const tab = vscode.window.createWebviewPanel(
      'slipway.cluster',
      this.title,
      vscode.ViewColumn.Active,
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [folder] },
    );
    const { webview } = tab;
    const urlOf = (name: string): string =>
      webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
    tab.iconPath = vscode.Uri.joinPath(this.extensionUri, 'media', 'icon.png');
    tab.onDidDispose(() => (this.tab = undefined));
    tab.onDidChangeViewState(() => this.draw());
    webview.onDidReceiveMessage((message: FromWebview) => this.receive(message));
    const sources = { script: urlOf('panel.js'), style: urlOf('panel.css') };
    webview.html = pageHtml({ ...sources, origin: webview.cspSource });
    return tab;
  }

  private receive(message: FromWebview): void {
    if (message.type !== 'watch') return this.onRequest(message);
    this.watchedStepIds = message.stepIds;
    this.draw();
  }

  private draw(): void {
    if (!this.tab?.visible) return;
    this.tab.title = this.title;
    void this.tab.webview.postMessage(messageFor(this.job, this.watchedStepIds));
    if (this.job.stage === 'running') this.tick.request();
    else this.shownRun = this.job.state.run;
  }
}
