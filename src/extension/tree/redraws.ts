/**
 * Decides which rows each redraw touches. When VS Code redraws a selected row alone, the selected
 * rows below it stop looking selected, until they are redrawn alone too. A redraw of the whole
 * view neither causes that nor repairs it.
 */
import type { TreeNode } from '../inventory/nodes';
import { MOST_REDRAWN_SINGLY, type ShownRows } from './shownRows';

function isLeaf({ kind }: TreeNode): boolean {
  return kind === 'guest' || kind === 'storage' || kind === 'notice';
}

export class Redraws {
  private selectedCount = 0;
  /** A click can land between a partial redraw's start and its end. */
  private mayNeedRepair = false;

  constructor(private readonly shown: ShownRows) {}

  /** Whether a further redraw should follow a whole one. */
  get isRepairDue(): boolean {
    return this.mayNeedRepair && this.selectedCount > 1;
  }

  noteSelection(selection: readonly TreeNode[]): void {
    this.selectedCount = selection.length;
  }

  /** `selection` lacks the rows that VS Code is fetching again at this moment. */
  next(selection: readonly TreeNode[]): TreeNode[] | 'all' {
    this.selectedCount = Math.max(this.selectedCount, selection.length);
    const changed = this.shown.update();
    if (changed === 'all') return changed;
    if (this.selectedCount <= 1) {
      this.mayNeedRepair ||= changed.length > 0;
      return changed;
    }
    if (changed.length === 0 && !this.mayNeedRepair) return changed;
    const rows = this.shown.fromTopToBottom([...changed, ...selection]);
    // VS Code redraws a row with children later than the others, whatever their order.
    const keepsOrder = rows.every(isLeaf) && rows.length <= MOST_REDRAWN_SINGLY;
    if (!keepsOrder || selection.length < this.selectedCount)
      return changed.length > 0 ? 'all' : [];
    this.mayNeedRepair = false;
    return rows;
  }
}
