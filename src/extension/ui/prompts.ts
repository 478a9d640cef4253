/** Prompts. Each rejects with a `CancelledError` when the user dismisses it. */
import * as vscode from 'vscode';
import { CancelledError, isCancellation } from '../../support/errors';
import { summarize } from './messages';
import { plain } from './text';

export interface Question<Answer> {
  title: string;
  prompt: string;
  placeholder?: string;
  value?: string;
  password?: boolean;
  /** For an input that only sometimes contains a secret: whether to mask this text. */
  holdsSecret?: (text: string) => boolean;
  /** Converts the text to the answer. If it throws, the box stays open and shows the error. */
  accept(text: string, signal: AbortSignal): Answer | Promise<Answer>;
}

export function ask<Answer>(question: Question<Answer>): Promise<Answer> {
  const box = vscode.window.createInputBox();
  box.title = plain(question.title);
  box.prompt = plain(question.prompt);
  box.placeholder = question.placeholder;
  box.value = question.value ?? '';
  const hideSecret = (text: string): void => {
    const { password = false, holdsSecret } = question;
    // Hidden while empty, so that a pasted secret does not show even for a moment.
    box.password = holdsSecret ? text === '' || holdsSecret(text) : password;
  };
  hideSecret(box.value);
  box.onDidChangeValue(hideSecret);
  // People leave the window to copy a token.
  box.ignoreFocusOut = true;

  const dismissed = new AbortController();
  const answer = new Promise<Answer>((resolve, reject) => {
    box.onDidChangeValue(() => (box.validationMessage = undefined));
    box.onDidHide(() => reject(new CancelledError()));
    box.onDidAccept(async () => {
      if (box.busy) return;
      box.busy = true;
      try {
        resolve(await question.accept(box.value, dismissed.signal));
      } catch (error) {
        box.validationMessage = plain(summarize(error));
        box.busy = false;
      }
    });
  });
  box.show();
  return answer.finally(() => {
    dismissed.abort();
    box.dispose();
  });
}

export interface Choice<Value> {
  label: string;
  description?: string;
  detail?: string;
  /** A product icon's ID. */
  icon?: string;
  /** Preselected in `chooseMany`. */
  picked?: boolean;
  value: Value;
}

function itemsOf<Value>(choices: Choice<Value>[]): (vscode.QuickPickItem & { value: Value })[] {
  return choices.map(({ label, description = '', detail, icon, picked, value }) => ({
    label: plain(label),
    description: plain(description),
    detail: detail && plain(detail),
    iconPath: icon ? new vscode.ThemeIcon(icon) : undefined,
    picked,
    value,
  }));
}

function pickOptions(title: string, placeHolder: string): vscode.QuickPickOptions {
  return { title: plain(title), placeHolder, ignoreFocusOut: true, matchOnDescription: true };
}

export async function choose<Value>(
  title: string,
  placeholder: string,
  choices: Choice<Value>[],
): Promise<Value> {
  const options = pickOptions(title, placeholder);
  const chosen = await vscode.window.showQuickPick(itemsOf(choices), options);
  if (!chosen) throw new CancelledError();
  return chosen.value;
}

export async function chooseMany<Value>(
  title: string,
  placeholder: string,
  choices: Choice<Value>[],
): Promise<Value[]> {
  const options = { ...pickOptions(title, placeholder), canPickMany: true as const };
  const chosen = await vscode.window.showQuickPick(itemsOf(choices), options);
  if (!chosen) throw new CancelledError();
  return chosen.map(({ value }) => value);
}

/** Resolves to `undefined` instead of rejecting when the prompt is dismissed. */
export function orNothing<Answer>(question: Promise<Answer>): Promise<Answer | undefined> {
  return question.catch((error: unknown) => {
    if (isCancellation(error)) return undefined;
    throw error;
  });
}

export async function confirm(question: string, detail: string, button: string): Promise<void> {
  const options = { modal: true, detail: plain(detail) };
  const chosen = await vscode.window.showWarningMessage(plain(question), options, button);
  if (chosen !== button) throw new CancelledError();
}
