import type { LocatedProblem, Problem } from '../../spec/model';

export interface ShownProblem extends LocatedProblem {
  /** A notice is shown as information: nothing is wrong. */
  isNotice?: boolean;
  /** The problems in another file that this one stands for. */
  related?: LocatedProblem[];
}

/** Two looks at Proxmox word one problem with other figures, such as the memory that is free. */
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

  /** What the live check finds too is its to withdraw. The rest of a plan's stay until an edit. */
  setChecked(parsed: ShownProblem[], live: ShownProblem[]): void {
    [this.parsed, this.live] = [parsed, live];
    this.planned = without(this.planned, [...parsed, ...live]);
  }

  /** A plan has just looked at everything, so an earlier live check no longer counts. */
  setPlanned(problems: ShownProblem[]): void {
    [this.live, this.planned] = [[], problems];
  }

  dropPlanned(): void {
    this.planned = [];
  }
}
