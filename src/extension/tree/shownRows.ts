/**
 * Finds the rows that a redraw must touch. While VS Code reloads a row's children, a command on one
 * of them receives no row, so redraw as few rows as possible.
 */
import type { TreeNode } from '../inventory/nodes';

/** `undefined` means the view itself, which is the parent of the top-level rows. */
export type Parent = TreeNode | undefined;

export interface Appearance {
  /** Absent for a row that is identified only by its position. */
  id?: string;
  /** Changes whenever the row or its tooltip would change. */
  text: string;
}

/** VS Code draws each changed row separately. Above this many, redrawing the parent is faster. */
export const MOST_REDRAWN_SINGLY = 50;
const TOP = {};

export class ShownRows {
  private children = new WeakMap<object, TreeNode[]>();
  private readonly appearances = new WeakMap<TreeNode, Appearance>();

  constructor(
    private readonly rowsUnder: (parent: Parent) => TreeNode[],
    private readonly appearanceOf: (node: TreeNode) => Appearance,
  ) {}

  /** Returns the same objects each time, because VS Code identifies a row by its object. */
  under(parent: Parent): TreeNode[] {
    const known = this.children.get(parent ?? TOP);
    if (known) return known;
    const rows = this.rowsUnder(parent);
    for (const row of rows) this.appearances.set(row, this.appearanceOf(row));
    this.children.set(parent ?? TOP, rows);
    return rows;
  }

  /**
   * Updates the rows, and returns those that changed. If rows were added, removed or moved, it
   * returns their top-level ancestor, or `all` if they are top-level rows.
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
