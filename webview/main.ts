import type { FromWebview, ToWebview } from '../src/extension/panel/protocol';
import { draw } from './dom';
import { layout } from './layout';
import type { Choices } from './page';

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): Choices | undefined;
  setState(state: Choices): void;
};

const NO_CHOICES: Choices = { typedName: '', deleteData: false, openLanes: [], openSteps: [] };

const editor = acquireVsCodeApi();
const root = document.body.appendChild(document.createElement('main'));
// VS Code unloads a hidden panel, and keeps only this state.
let choices: Choices = { ...NO_CHOICES, ...editor.getState(), typedName: '', deleteData: false };
let latest: ToWebview | undefined;

function send(message: FromWebview): void {
  editor.postMessage(message);
}

function redraw(): void {
  if (latest) draw(root, layout({ ...latest, choices, choose, send }));
}

function choose(changes: Partial<Choices>): void {
  choices = { ...choices, ...changes };
  editor.setState(choices);
  if (changes.openSteps) send({ type: 'watch', stepIds: changes.openSteps });
  redraw();
}

window.addEventListener('message', ({ data }: MessageEvent<ToWebview>) => {
  const isNewStage = data.view.stage !== latest?.view.stage;
  latest = data;
  if (data.view.planId === choices.planId) redraw();
  else choose({ ...NO_CHOICES, planId: data.view.planId });

  // The focused button disappears when the stage changes.
  const hasLostFocus = document.hasFocus() && document.activeElement === document.body;
  if (isNewStage && hasLostFocus) root.querySelector('h1')?.focus();
});

send({ type: 'watch', stepIds: choices.openSteps });
