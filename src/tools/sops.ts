/** Decrypts with the user's own `sops`, which knows where their keys are. It is never downloaded. */
import { dirname } from 'node:path';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { MINUTE } from '../support/wait';
import type { InstalledTools } from './installedTools';
import { ToolError } from './program';
import type { InstalledTool } from './tool';

const SOPS: InstalledTool = {
  name: 'sops',
  // Without the second flag, sops checks GitHub for a new release. The flag was added in 3.8.
  versionArguments: ['--version', '--disable-version-check'],
  suits: () => '>=3.8.0',
};

/** The plain text stays in memory. Without `asJson`, it keeps the file's own format. */
export async function decryptWithSops(
  tools: InstalledTools,
  { path, asJson }: { path: string; asJson: boolean },
  activity: Activity,
): Promise<string> {
  if (!(await tools.find(SOPS, activity.signal))) {
    throw new SlipwayError(
      `Decrypting ${path} needs sops 3.8 or later, which was not found on this computer.`,
      {
        hint: 'Install sops, and put it on PATH or in the folder that SLIPWAY_TOOLS names.',
      },
    );
  }
  activity.status(`Waiting for sops to decrypt ${path}`);
  const args = ['--decrypt', ...(asJson ? ['--output-type=json'] : []), path];
  try {
    // A hardware key may wait for a touch.
    return await tools.run(SOPS, args, { cwd: dirname(path), timeoutMs: 2 * MINUTE }, activity);
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    throw new SlipwayError(`sops could not decrypt ${path} on this computer.`, {
      evidence: error.evidence,
      hint: 'Make the key available to sops, for example with SOPS_AGE_KEY_FILE. Then check that `sops --decrypt` can read the file.',
      cause: error,
    });
  }
}
