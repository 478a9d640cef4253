import type { LocatedProblem, Problem } from '../../spec/model';

export interface ShownProblem extends LocatedProblem {
  /** A notice is shown as information: nothing is wrong. */
  isNotice?: boolean;
  /** The problems in another file that this one summarizes. */
  related?: LocatedProblem[];
}

/** Two checks can report the same problem with different numbers, such as the free memory. */
function identityOf({ path, code, severity, subject, message }: Problem): string {
  return JSON.stringify([path, code, subject ? [severity, subject] : message]);
}

function without(problems: ShownProblem[], others: Problem[]): ShownProblem[] {
  const known = new Set(others.map(identityOf));
  return problems.filter((problem) => !known.has(identityOf(problem)));
}

/** One spec's problems, from its text, from the live check and from the last plan. Each shows once. */
export class ProblemLayers {
  private parsed: ShownProblem[] = [];
  private live: ShownProblem[] = [];
  private planned: ShownProblem[] = [];

  get all(): ShownProblem[] {
    const checked = [...this.parsed, ...without(this.live, this.parsed)];
    return [...checked, ...without(this.planned, checked)];
  }

  /**
   * The live check takes over any plan problem that it also finds. The others stay until an edit.
   */
  setChecked(parsed: ShownProblem[], live: ShownProblem[]): void {
    [this.parsed, this.live] = [parsed, live];
    this.planned = without(this.planned, [...parsed, ...live]);
  }

  /** A plan has just checked everything, so it supersedes the earlier live check. */
  setPlanned(problems: ShownProblem[]): void {
    [this.live, this.planned] = [[], problems];
  }

  dropPlanned(): void {
    this.planned = [];
  }
}
