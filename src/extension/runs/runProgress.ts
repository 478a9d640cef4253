/** Shows a run in the status bar and in the log, which stay when its panel is closed. */
import * as vscode from 'vscode';
import { stepLabel, type RunEvent } from '../../operations/run';
import { describeErrorWith } from '../../support/errors';
import type { CommandId } from '../ui/commands';
import { editorWording } from '../ui/hints';
import { plain } from '../ui/text';
import type { ClusterRun } from './clusterRun';
import type { Target } from './target';

const SHOW_PANEL: CommandId = 'slipway.showClusterPanel';

function logEvent(log: vscode.LogOutputChannel, cluster: string, event: RunEvent): void {
  const label = `[${cluster}] ${stepLabel(event.step)}`;
  if (event.type === 'failed')
    log.error(`${label}: ${describeErrorWith(event.error, editorWording)}`);
  else if (event.type === 'warning') log.warn(`${label}: ${event.text}`);
  else log.info(`${label}: ${'text' in event ? event.text : event.type}`);
}

/** `doing` is a phrase such as "Provisioning homelab". */
export function showRun(
  log: vscode.LogOutputChannel,
  run: ClusterRun,
  { file, label }: Target,
  doing: string,
): void {
  const { cluster } = run.plan;
  const item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  item.name = 'Slipway Run';
  item.tooltip = plain(`Show the run of ${label}`);
  item.command = { title: 'Show Cluster Panel', command: SHOW_PANEL, arguments: [file.uri] };
  const draw = (): void => {
    item.text = `$(sync~spin) ${doing}: ${Math.floor(run.fractionDone * 100)}%`;
  };
  draw();
  item.show();
  run.on('event', (event) => {
    logEvent(log, cluster, event);
    if (event.type === 'done') draw();
  });
  run.once('end', () => {
    item.dispose();
    log.info(`[${cluster}] The run ended: ${run.state}.`);
  });
}
