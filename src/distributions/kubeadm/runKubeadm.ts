import { WORK_FOLDER } from '../../machines/preparation';
import type { Shell } from '../../machines/shell';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';

export const CONFIG = `${WORK_FOLDER}/kubeadm.yaml`;
export const JOINED_MARKER = `${WORK_FOLDER}/joined`;

/** Runs `kubeadm init` or `kubeadm join`. Neither command can resume after an interruption. */
export async function runKubeadm(
  shell: Shell,
  command: string[],
  config: string,
  activity: Activity,
): Promise<void> {
  const options = {
    timeoutMs: 20 * MINUTE,
    logOutput: true,
    hint: `See kubeadm's output, and \`journalctl -u kubelet\` on ${shell.machine}. Fix the cause or correct the spec, then apply again.`,
  };
  const isRepeat = await shell.exists(CONFIG);
  if (isRepeat) {
    activity.status('Resetting kubeadm after an unfinished attempt');
    await shell.run(['kubeadm', 'reset', '--force'], options);
  }
  await shell.writeFile({ path: CONFIG, content: config, mode: '0600' });
  activity.status(`Waiting for kubeadm ${command[0]}`);
  const wait = {
    what: `the cluster to notice that ${shell.machine} was reset`,
    timeoutMs: 3 * MINUTE,
    hint: 'Delete its Node with kubectl, then apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  await waitFor(wait, async () => {
    try {
      return await shell.run(['kubeadm', ...command, '--config', CONFIG], options);
    } catch (error) {
      // After an interrupted join, the Node stays Ready for a while and blocks a second join.
      const evidence = error instanceof SlipwayError ? error.evidence : undefined;
      if (!isRepeat || !evidence?.includes('"Ready" already exists')) throw error;
      return new NotYet(evidence);
    }
  });
  await shell.run(['touch', JOINED_MARKER]);
  await shell.run(['rm', '-f', CONFIG]);
}
