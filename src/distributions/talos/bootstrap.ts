/** Talos API calls that are retried while a machine is still starting. */
import type { Readable } from 'node:stream';
import { DATA_TIME } from '../../machines/restoreFiles';
import type { GuestHandle } from '../../machines/system';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { ToolError } from '../../tools/program';
import { withNode, type NodeOptions } from './talosctl';

interface Attempt {
  args: string[];
  what: string;
  hint: string;
  /** Whether this failure shows that an earlier call worked. It may throw to end the wait. */
  isDone?(failure: ToolError): boolean;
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
          if (!isDone?.(error)) return new NotYet(error.evidence, error);
        }
      }),
    options,
  );
}

/** A node accepts Slipway's client certificate only after it has read and stored its config. */
export function awaitConfigured(node: GuestHandle, activity: Activity): Promise<void> {
  const what = `${node.record.name} to respond on the Talos API`;
  const hint = 'Look at its console, and check the bridge, VLAN and gateway. Then apply again.';
  return retryCall(node, { args: ['version', '--short'], what, hint }, activity);
}

function hasEtcdData({ evidence = '' }: ToolError): boolean {
  return evidence.includes('etcd data directory is not empty');
}

function startingEtcd({ record }: GuestHandle): Pick<Attempt, 'what' | 'hint'> {
  return {
    what: `${record.name} to start etcd`,
    hint: 'Talos first needs the correct time. Check that the machine can reach DNS and an NTP server, then run the same command again.',
  };
}

/** The other control planes then join by themselves. */
export function bootstrap(node: GuestHandle, activity: Activity): Promise<void> {
  // Talos refuses a second bootstrap, which shows a resumed run that the first one worked.
  const attempt = { ...startingEtcd(node), args: ['bootstrap'], isDone: hasEtcdData };
  return retryCall(node, attempt, activity);
}

export const RECOVER_ARGUMENTS = ['bootstrap', '--recover-from=etcd.db'];

/** For a new or just erased control plane. Any etcd data that it has is not from the snapshot. */
export function recoverEtcd(
  node: GuestHandle,
  snapshot: () => Readable,
  activity: Activity,
): Promise<void> {
  const isDone = (failure: ToolError): boolean => {
    if (!hasEtcdData(failure)) return false;
    throw new SlipwayError(
      `${node.record.name} already has etcd data, so it did not restore the backup's snapshot.`,
      {
        hint: 'Check that no other machine of this cluster is running anywhere. Then run the same command again, which erases this node again.',
      },
    );
  };
  const options = { files: { 'etcd.db': snapshot }, timeoutMs: DATA_TIME };
  const attempt = { ...startingEtcd(node), args: RECOVER_ARGUMENTS, isDone, options };
  return retryCall(node, attempt, activity);
}
