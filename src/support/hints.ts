/** A hint names an action as data, so that each front end can word it as its own command. */

export type Action =
  | 'status'
  | 'inventory'
  | 'logs'
  | 'console'
  | 'merge-kubeconfig'
  | 'export-secrets'
  | 'import-secrets'
  | 'delete-data';

export type HintPart = string | { action: Action; machine?: string };

/** What the user can do next, as sentences. */
export type Hint = string | HintPart[];

export type ActionWording = (action: Action, machine?: string) => string;

const COMMANDS: Record<Exclude<Action, 'delete-data'>, string> = {
  status: 'status',
  inventory: 'inventory',
  logs: 'logs',
  console: 'console',
  'merge-kubeconfig': 'kubeconfig get',
  'export-secrets': 'secrets export',
  'import-secrets': 'secrets import',
};

/** Also used when a hint is embedded in other text. */
export const commandLineWording: ActionWording = (action, machine) => {
  if (action === 'delete-data') return 'add --delete-data';
  return `\`slipway ${COMMANDS[action]}${machine ? ` ${machine}` : ''}\``;
};

export function partsOf(hint: Hint | undefined): HintPart[] {
  return hint ? [hint].flat() : [];
}

export function wordHint(parts: HintPart[], wording: ActionWording): string | undefined {
  const texts = parts.map((part) => {
    return typeof part === 'string' ? part : wording(part.action, part.machine);
  });
  return texts.join('') || undefined;
}

/** Changes the text of a hint, and keeps its actions. */
export function mapHint(hint: Hint | undefined, change: (text: string) => string): HintPart[] {
  return partsOf(hint).map((part) => (typeof part === 'string' ? change(part) : part));
}
