/** The actions that hints name, as the editor's own commands. */
import { asSlipwayError } from '../../support/errors';
import { wordHint, type Action } from '../../support/hints';

const WORDS: Record<Action, string> = {
  status: '"Proxmox: Show Cluster Panel"',
  inventory: 'The Inventory view',
  logs: '"Proxmox: Tail cloud-init"',
  console: '"Proxmox: Open Serial Console"',
  'merge-kubeconfig': '"Proxmox: Merge Kubeconfig"',
  'export-secrets': '"Proxmox: Export Cluster Secrets"',
  'import-secrets': '"Proxmox: Import Cluster Secrets"',
  'delete-data': 'select "Delete this data too"',
};

export function editorWording(action: Action, machine?: string): string {
  return machine ? `${WORDS[action]} on ${machine}` : WORDS[action];
}

export function hintOf(error: unknown): string | undefined {
  return wordHint(asSlipwayError(error).hintParts, editorWording);
}
