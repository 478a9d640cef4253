/**
 * On several rows, VS Code shows only the menu items that every one of them has. So the items for
 * guests also go by `slipway.selectedGuests`, the states of the guests among those rows.
 */
import * as vscode from 'vscode';
import { menuStateOf } from '../inventory/guestText';
import { nodesOf, type TreeNode } from '../inventory/nodes';

const statesByView = new Map<string, string[]>();
let announced = '';

export function noteSelectedGuests(viewId: string, selection: readonly TreeNode[]): void {
  const guests = selection.length > 1 ? nodesOf(['guest'], selection) : [];
  const ofView = guests.map(({ guest }) => menuStateOf(guest));
  statesByView.set(viewId, ofView);
  const states = [...new Set([...statesByView.values()].flat())].sort().join(' ');
  if (states === announced) return;
  announced = states;
  void vscode.commands.executeCommand('setContext', 'slipway.selectedGuests', states);
}
