/**
 * With several rows selected, VS Code shows only the menu items that all of them share. Guest items
 * therefore also match `slipway.selectedGuests`, which lists the selected guests' states.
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
