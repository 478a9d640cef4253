/** Every notification passes through here, so that its text is never interpreted as markup. */
import * as vscode from 'vscode';
import {
  describeErrorWith,
  detailsOf,
  hasCode,
  isCancellation,
  messageOf,
  SlipwayError,
} from '../../support/errors';
import { printable } from '../../support/lines';
import { commandOffer, type Offer } from './commands';
import { editorWording, hintOf } from './hints';
import { plain } from './text';

type Log = vscode.LogOutputChannel;

/** An error that is reported like its cause, with buttons for the next steps. */
export class ErrorWithOffers extends SlipwayError {
  constructor(
    error: unknown,
    readonly offers: Offer[],
    lead = '',
  ) {
    super(`${lead} ${messageOf(error)}`.trim(), detailsOf(error));
  }
}

/** What failed and what to do, without the evidence. */
export function summarize(error: unknown): string {
  const hint = hintOf(error);
  // A message may end with text from Proxmox, which has no full stop.
  return hint ? `${messageOf(error).replace(/(?<![.?!])$/, '.')} ${hint}` : messageOf(error);
}

function show(
  log: Log,
  showMessage: typeof vscode.window.showInformationMessage,
  text: string,
  offers: Offer[],
): void {
  // Not awaited, since a notification may stay unanswered for ever.
  void showMessage(plain(text), ...offers).then((chosen) => {
    return chosen && reportingErrors(log, chosen.run);
  });
}

/** Also keeps a long message readable: without a button, VS Code cuts it to one line. */
function withLog(log: Log, offers: Offer[]): Offer[] {
  return [...offers, { title: 'Show Log', run: () => log.show(true) }];
}

export function inform(log: Log, text: string, offers: Offer[] = []): void {
  log.info(printable(text));
  show(log, vscode.window.showInformationMessage, text, offers);
}

export function warn(log: Log, text: string, offers: Offer[] = []): void {
  log.warn(printable(text));
  show(log, vscode.window.showWarningMessage, text, withLog(log, offers));
}

/** These errors' hints name environment variables that a connection's settings can override. */
function connectionOffers(error: unknown): Offer[] {
  if (!hasCode(error, 'host-ssh', 'unknown-host-key')) return [];
  return [commandOffer('Edit Connection', 'slipway.editConnection')];
}

/**
 * Wraps every action that a user starts, and reports its errors. A cancellation is not reported.
 */
export async function reportingErrors(log: Log, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (isCancellation(error)) return;
    const isUnexpected = error instanceof Error && !(error instanceof SlipwayError);
    log.error(printable((isUnexpected && error.stack) || describeErrorWith(error, editorWording)));
    const offers = error instanceof ErrorWithOffers ? error.offers : [];
    const buttons = withLog(log, [...offers, ...connectionOffers(error)]);
    show(log, vscode.window.showErrorMessage, summarize(error), buttons);
  }
}
