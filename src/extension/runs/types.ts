/** The webview reads these too, so this file imports nothing. */

export type Stage = 'refused' | 'plan' | 'running' | 'stopped' | 'done';

export interface KubeconfigView {
  isMerged: boolean;
  text: string;
}
