/**
 * Finds the rows that a redraw must touch. While VS Code fetches a row's children again, a command
 * on one of them is given no row, so as few as possible are redrawn.
 */
import type { TreeNode } from '../inventory/nodes';

/** Stands for the view itself, the parent of its top rows. */
export type Parent = TreeNode | undefined;

export interface Appearance {
  /** Absent for a row that is known only by its place. */
  id?: string;
  /** Differs whenever the row or its tooltip would. */
  text: string;
}

/** VS Code draws each changed row on its own, so beyond this many their parent is quicker. */
export const MOST_REDRAWN_SINGLY = 50;
const TOP = {};

export class ShownRows {
  private children = new WeakMap<object, TreeNode[]>();
  private readonly appearances = new WeakMap<TreeNode, Appearance>();

  constructor(
    private readonly rowsUnder: (parent: Parent) => TreeNode[],
    private readonly appearanceOf: (node: TreeNode) => Appearance,
  ) {}

  /** The same objects each time, since VS Code knows a row by its object. */
  under(parent: Parent): TreeNode[] {
    const known = this.children.get(parent ?? TOP);
    if (known) return known;
    const rows = this.rowsUnder(parent);
    for (const row of rows) this.appearances.set(row, this.appearanceOf(row));
    this.children.set(parent ?? TOP, rows);
    return rows;
  }

  /**
   * Brings the rows up to date, and gives those that changed. Where rows came, went or moved, it
   * gives the top row above them, or `all` if they are top rows.
   */
  update(): TreeNode[] | 'all' {
    const changed = this.updateUnder(undefined);
    if (changed === 'all') this.children = new WeakMap();
    return changed;
  }

  fromTopToBottom(rows: readonly TreeNode[]): TreeNode[] {
    const wanted = new Set(rows);
    return this.allUnder(undefined).filter((row) => wanted.has(row));
  }

  private allUnder(parent: Parent): TreeNode[] {
    const shown = this.children.get(parent ?? TOP) ?? [];
    return shown.flatMap((row) => [row, ...this.allUnder(row)]);
  }

  private updateUnder(parent: Parent): TreeNode[] | 'all' {
    const shown = this.children.get(parent ?? TOP);
    if (!shown) return [];
    const fresh = this.rowsUnder(parent);
    if (fresh.length !== shown.length) return 'all';
    const changed: TreeNode[] = [];
    for (const [index, next] of fresh.entries()) {
      const row = shown[index] ?? next;
      const [before, after] = [this.appearances.get(row), this.appearanceOf(next)];
      const isSame = before?.text === after.text;
      if (before?.id !== after.id || (after.id === undefined && !isSame)) return 'all';
      this.appearances.set(Object.assign(row, next), after);
      const below = this.updateUnder(row);
      if (below === 'all' && parent) return 'all';
      if (below === 'all') this.children.delete(row);
      const isEnough = isSame && below !== 'all' && below.length <= MOST_REDRAWN_SINGLY;
      changed.push(...(isEnough ? below : [row]));
    }
    return changed;
  }
}
