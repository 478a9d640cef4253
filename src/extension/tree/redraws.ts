/**
 * Decides which rows each redraw touches. When VS Code redraws a selected row alone, the selected
 * rows below it stop looking selected, until they are redrawn alone too. A redraw of the whole
 * view neither causes that nor repairs it.
 */
import { SECOND } from '../../support/wait';
import type { TreeNode } from '../inventory/nodes';
import { MOST_REDRAWN_SINGLY, type ShownRows } from './shownRows';

/** A click can land between a partial redraw's start and its end. */
const LONGEST_REDRAW_MS = 3 * SECOND;

function isLeaf({ kind }: TreeNode): boolean {
  return kind === 'guest' || kind === 'storage' || kind === 'notice';
}

/** VS Code keeps the order of rows that are redrawn together, unless one of them has children. */
function leadingRows(rows: TreeNode[]): TreeNode[] {
  const firstParent = rows.findIndex((row) => !isLeaf(row));
  return firstParent < 0 ? rows : rows.slice(0, Math.max(firstParent, 1));
}

export class Redraws {
  private selectedCount = 0;
  private lastPartialAt = -Infinity;
  /** How many selected rows, from the top, have been repaired. Undefined if no repair is due. */
  private repaired: number | undefined;

  constructor(private readonly shown: ShownRows) {}

  /** Whether a further redraw should follow. */
  get isRepairDue(): boolean {
    return this.repaired !== undefined;
  }

  noteSelection({ length }: readonly TreeNode[]): void {
    this.selectedCount = length;
    const mayOverlap = Date.now() - this.lastPartialAt < LONGEST_REDRAW_MS;
    this.repaired = length > 1 && (mayOverlap || this.isRepairDue) ? 0 : undefined;
  }

  /** `selection` lacks the rows that VS Code is fetching again at this moment. */
  next(selection: readonly TreeNode[]): TreeNode[] | 'all' {
    if (selection.length > this.selectedCount) {
      this.selectedCount = selection.length;
      if (selection.length > 1) this.repaired = 0;
    }
    const isComplete = selection.length === this.selectedCount;
    const rows = (isComplete && this.repair(selection)) || this.changes(selection, isComplete);
    if (rows !== 'all' && rows.length > 0) this.lastPartialAt = Date.now();
    return rows;
  }

  private repair(selection: readonly TreeNode[]): TreeNode[] | undefined {
    if (this.repaired === undefined) return undefined;
    const rest = this.shown.fromTopToBottom(selection).slice(this.repaired);
    const rows = leadingRows(rest);
    this.repaired = rows.length > 0 ? this.repaired + rows.length : undefined;
    return rows.length > 0 ? rows : undefined;
  }

  private changes(selection: readonly TreeNode[], isComplete: boolean): TreeNode[] | 'all' {
    const changed = this.shown.update();
    if (changed === 'all' || changed.length === 0 || this.selectedCount <= 1) return changed;
    const rows = this.shown.fromTopToBottom([...changed, ...selection]);
    return isComplete && rows.every(isLeaf) && rows.length <= MOST_REDRAWN_SINGLY ? rows : 'all';
  }
}
