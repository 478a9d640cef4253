/** Every row passes through here, so that its text is never interpreted as markup. */
import * as vscode from 'vscode';
import { plain } from '../ui/text';

/** Parts that are empty or are not strings are omitted. */
type Parts = (string | false | undefined)[];

export interface Row {
  id?: string;
  label: string;
  description?: Parts;
  /** What a screen reader says after the label, if the description is too long. */
  spoken?: string;
  /** Absent if the tooltip is built on demand. */
  tooltip?: Parts;
  icon: vscode.ThemeIcon;
  /** The words of `contextValue`, which the menus in package.json match. */
  words?: Parts;
  /** Absent for a row that has no children. */
  isOpen?: boolean;
  command?: vscode.Command;
}

export const COLOURS = {
  good: 'charts.green',
  bad: 'list.errorForeground',
  wary: 'list.warningForeground',
  off: 'disabledForeground',
};

export function icon(id: string, colour?: keyof typeof COLOURS): vscode.ThemeIcon {
  return new vscode.ThemeIcon(id, colour && new vscode.ThemeColor(COLOURS[colour]));
}

function joined(parts: Parts | undefined, separator: string): string {
  return (parts ?? []).filter(Boolean).join(separator);
}

/** A string, unlike a MarkdownString, is shown as it is. */
export function tooltipOf(lines: Parts): string {
  return plain(joined(lines, '\n'));
}

export function itemOf(row: Row): vscode.TreeItem {
  const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
  const { id, label, description, spoken, tooltip, words, isOpen, command } = row;
  const whenParent = isOpen ? Expanded : Collapsed;
  return {
    id,
    label: plain(label),
    description: plain(joined(description, ' · ')),
    tooltip: tooltip && tooltipOf(tooltip),
    accessibilityInformation: { label: joined([label, spoken ?? joined(description, ', ')], ', ') },
    iconPath: row.icon,
    contextValue: joined(words, ' '),
    collapsibleState: isOpen === undefined ? None : whenParent,
    command,
  };
}
