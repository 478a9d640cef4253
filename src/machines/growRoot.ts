import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import type { Shell } from './shell';

// growpart prints this when the partition already fills the disk.
const NO_CHANGE = /^NOCHANGE/m;
const PARTITION = /^(?<disk>\/dev\/(?<name>[sv]d[a-z]+))(?<number>\d*)$/;

/** Grows the mounted root file system to fill a disk that has been enlarged. */
export async function growRootFileSystem(shell: Shell, activity: Activity): Promise<void> {
  const mounted = await shell.run(['findmnt', '-nvo', 'SOURCE,FSTYPE', '/']);
  const [device = '', type = ''] = mounted.trim().split(/\s+/);
  const { disk, name, number } = PARTITION.exec(device)?.groups ?? {};
  const growers: Record<string, string[]> = {
    ext4: ['resize2fs', device],
    xfs: ['xfs_growfs', '/'],
  };
  const grower = growers[type];
  if (!disk || !grower) {
    activity.warn(
      `The disk of ${shell.machine} was enlarged, but Slipway cannot grow its root file system (${type} on ${device}). Grow the file system yourself.`,
    );
    return;
  }

  const rescan = `/sys/class/block/${name}/device/rescan`;
  if (await shell.exists(rescan)) await shell.run(['tee', rescan], { input: '1\n' });
  if (number) {
    const { exitCode, stdout, stderr } = await shell.attempt(['growpart', disk, number]);
    if (exitCode !== 0 && !NO_CHANGE.test(stdout)) {
      throw new SlipwayError(`The root partition of ${shell.machine} could not be grown.`, {
        evidence: stdout + stderr,
        hint: 'Check that the machine has growpart, from cloud-guest-utils, and some free space in /tmp. Then apply again.',
      });
    }
  }
  await shell.run(grower);
}
