import { EventEmitter } from 'node:events';
import type { TreeNode } from './nodes';

/** What the user has set in the sidebar, for commands to read. */
export class ViewState extends EventEmitter<{ change: [] }> {
  filter = '';
  /** The selection of the view in which the user last selected rows. */
  selection: () => readonly TreeNode[] = () => [];

  setFilter(filter: string): void {
    this.filter = filter.trim();
    this.emit('change');
  }
}
