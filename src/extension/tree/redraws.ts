/**
 * Decides which rows each redraw touches. When VS Code redraws a selected row alone, the selected
 * rows below it stop looking selected, though commands still get them. A redraw of the whole view
 * neither causes that nor repairs it.
 */
import type { TreeNode } from '../inventory/nodes';
import type { ShownRows } from './shownRows';

export interface Redraw {
  rows: TreeNode[] | 'all';
  /** The changes have not been looked at, so another redraw must follow. */
  isRepair: boolean;
}

function isLeaf({ kind }: TreeNode): boolean {
  return kind === 'guest' || kind === 'storage' || kind === 'notice';
}

export class Redraws {
  private selectedCount = 0;
  /** A click can land between a partial redraw's start and its end. */
  private mayNeedRepair = false;

  constructor(private readonly shown: ShownRows) {}

  noteSelection(selection: readonly TreeNode[]): void {
    this.selectedCount = selection.length;
  }

  /** `selection` lacks the rows that VS Code is fetching again at this moment. */
  next(selection: readonly TreeNode[]): Redraw {
    this.selectedCount = Math.max(this.selectedCount, selection.length);
    const hasSeveral = this.selectedCount > 1;
    const isComplete = selection.length === this.selectedCount;
    if (this.mayNeedRepair && hasSeveral && isComplete && selection.every(isLeaf)) {
      this.mayNeedRepair = false;
      // Each row that is redrawn looks selected again, so the last to lose that must come last.
      return { rows: this.shown.fromTopToBottom(selection), isRepair: true };
    }
    const changed = this.shown.update();
    if (changed === 'all' || changed.length === 0) return { rows: changed, isRepair: false };
    this.mayNeedRepair ||= !hasSeveral;
    return { rows: hasSeveral ? 'all' : changed, isRepair: false };
  }
}
