import type { FromWebview, ToWebview } from '../src/extension/panel/protocol';

/** What the user has opened or typed. It lasts as long as one plan. */
export interface Choices {
  planId?: number;
  typedName: string;
  deleteData: boolean;
  openLanes: string[];
  openSteps: string[];
}

/** What every part of the page is drawn from. */
export interface Page extends ToWebview {
  choices: Choices;
  choose(changes: Partial<Choices>): void;
  send(message: FromWebview): void;
}
