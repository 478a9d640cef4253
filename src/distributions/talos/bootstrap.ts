/** The calls that must wait for a machine which is still starting. */
import type { Readable } from 'node:stream';
import { DATA_TIME } from '../../machines/restoreFiles';
import type { GuestHandle } from '../../machines/system';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { ToolError } from '../../tools/program';
import { withNode, type NodeOptions } from './talosctl';

interface Attempt {
  args: string[];
  what: string;
  hint: string;
  /** A failure that tells that an earlier call worked. */
  isDone?: RegExp;
  options?: NodeOptions;
}

function retryCall(node: GuestHandle, attempt: Attempt, activity: Activity): Promise<void> {
  const { args, what, hint, isDone, options } = attempt;
  const wait = {
    what,
    hint,
    timeoutMs: 10 * MINUTE,
    signal: activity.signal,
    onWait: activity.status,
  };
  return withNode(
    node,
    activity,
    (call) =>
      waitFor(wait, async () => {
        try {
          await call(...args);
        } catch (error) {
          if (!(error instanceof ToolError)) throw error;
          if (!isDone?.test(error.evidence ?? '')) return new NotYet(error.evidence, error);
        }
      }),
    options,
  );
}

/** It accepts our client certificate only once it has read, and stored, its config. */
export function awaitConfigured(node: GuestHandle, activity: Activity): Promise<void> {
  const what = `${node.record.name} to answer on the Talos API`;
  const hint = 'Look at its console, and check the bridge, VLAN and gateway. Then apply again.';
  return retryCall(node, { args: ['version', '--short'], what, hint }, activity);
}

export const RECOVER_ARGUMENTS = ['bootstrap', '--recover-from=etcd.db'];

/** Starts etcd on one control plane, from a snapshot if there is one. The others then join by themselves. */
export function bootstrap(
  node: GuestHandle,
  activity: Activity,
  snapshot?: () => Readable,
): Promise<void> {
  const attempt = {
    args: snapshot ? RECOVER_ARGUMENTS : ['bootstrap'],
    options: snapshot && { files: { 'etcd.db': snapshot }, timeoutMs: DATA_TIME },
    what: `${node.record.name} to start etcd`,
    hint: 'Talos first needs the right time. Check that the machine reaches DNS and an NTP server, then run the same command again.',
    // Talos itself refuses a second bootstrap, which tells a resumed run that the first one worked.
    isDone: /etcd data directory is not empty/,
  };
  return retryCall(node, attempt, activity);
}
