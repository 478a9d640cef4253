import * as vscode from 'vscode';
import { quietActivity, type Activity } from '../../support/activity';
import { warn } from './messages';
import { plain } from './text';

export interface Progress {
  /** Aborts when the user presses Cancel. */
  signal: AbortSignal;
  /** `fraction` is the completed share of the work, from 0 to 1. */
  report(message: string, fraction?: number): void;
}

/** VS Code drops notifications that arrive in a burst, so progress could hide a quick result. */
const SHOW_AFTER_MS = 400;

/** Shows a notification with a Cancel button, once the work has taken a moment. */
export async function withProgress<T>(
  title: string,
  work: (progress: Progress) => Promise<T>,
): Promise<T> {
  const cancelled = new AbortController();
  let latest = { message: '', fraction: 0 };
  let draw = (): void => {};
  const result = work({
    signal: cancelled.signal,
    report(message, fraction = latest.fraction) {
      latest = { message, fraction };
      draw();
    },
  });

  const show = (): void => {
    const location = vscode.ProgressLocation.Notification;
    const options = { title: plain(title), location, cancellable: true };
    void vscode.window.withProgress(options, (notification, token) => {
      token.onCancellationRequested(() => cancelled.abort());
      let shown = 0;
      draw = () => {
        const increment = (latest.fraction - shown) * 100 || undefined;
        notification.report({ message: plain(latest.message), increment });
        shown = latest.fraction;
      };
      draw();
      return Promise.allSettled([result]);
    });
  };
  const timer = setTimeout(show, SHOW_AFTER_MS);
  return result.finally(() => clearTimeout(timer));
}

/** Runs a call to the engine under a notification that shows its status and can cancel it. */
export function withActivity<T>(
  log: vscode.LogOutputChannel,
  title: string,
  work: (activity: Activity) => Promise<T>,
): Promise<T> {
  return withProgress(title, (progress) => {
    const activity = quietActivity(progress.signal, (text) => progress.report(text));
    return work({ ...activity, warn: (text) => warn(log, text) });
  });
}
