/** The words for each kind of plan, which the extension and the webview share. */
import type { Intent } from '../runs/types';

interface Wording {
  /** On the button that starts the run. */
  verb: string;
  doing: string;
}

export const WORDING: Record<Intent, Wording> = {
  provision: { verb: 'Provision', doing: 'Provisioning' },
  destroy: { verb: 'Destroy', doing: 'Destroying' },
  stop: { verb: 'Stop', doing: 'Stopping' },
  start: { verb: 'Start', doing: 'Starting' },
  replace: { verb: 'Replace', doing: 'Replacing' },
  adopt: { verb: 'Adopt', doing: 'Adopting' },
};
