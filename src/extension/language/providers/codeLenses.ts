import * as vscode from 'vscode';
import { hasKubeconfig } from '../../../operations/operation';
import { isSpecFile } from '../../specs/specFinder';
import type { CommandId } from '../../ui/commands';
import { plain } from '../../ui/text';
import type { SpecChecks } from '../specChecks';
import { summarizeStatus } from '../text/specStatus';

const ACTIONS: [title: string, CommandId][] = [
  ['Plan', 'slipway.planCluster'],
  ['Provision', 'slipway.provisionCluster'],
  ['Merge Kubeconfig', 'slipway.mergeKubeconfig'],
  ['Generated Files', 'slipway.showGeneratedFiles'],
];

export function codeLenses(checks: SpecChecks): vscode.CodeLensProvider {
  return {
    onDidChangeCodeLenses: checks.onDidChange,
    provideCodeLenses(document) {
      const { uri } = document;
      if (!isSpecFile(uri)) return [];
      const { status, text, isBase } = checks.of(document);
      const canMerge = text.spec ? hasKubeconfig(text.spec) : !text.document.nodeAt(['join']);
      const actions = isBase
        ? []
        : ACTIONS.filter(([, id]) => canMerge || id !== 'slipway.mergeKubeconfig');
      const { title, tooltip, command = '' } = summarizeStatus(status);
      // The state comes last, so that the buttons stay where they are when it changes.
      const lenses: vscode.Command[] = [
        ...actions.map(([label, id]) => ({ title: label, command: id, arguments: [uri] })),
        {
          title: plain(title),
          tooltip,
          command,
          arguments: command.includes('Cluster') ? [uri] : [],
        },
      ];
      return lenses.map((lens) => new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), lens));
    },
  };
}
