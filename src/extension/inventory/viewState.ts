import { EventEmitter } from 'node:events';
import type { TreeNode } from './nodes';

/** What the user has set in the sidebar, for commands to read. */
export class ViewState extends EventEmitter<{ change: [] }> {
  filter = '';
  /** Of the view in which rows were last selected. */
  selection: () => readonly TreeNode[] = () => [];

  setFilter(filter: string): void {
    this.filter = filter.trim();
    this.emit('change');
  }
}
