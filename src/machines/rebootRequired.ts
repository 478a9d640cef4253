import { SECOND } from '../support/wait';
import type { MachineRecord } from './record';
import type { Shell } from './shell';

/** Ubuntu writes it for a new kernel. On Debian only dbus and unattended-upgrades write it. */
const MARKER = '/run/reboot-required';

const byVersion = new Intl.Collator('en', { numeric: true }).compare;

/** Without a flavour such as `-cloud-amd64`. */
function versionOf(kernel: string): string {
  return kernel.replace(/-[a-z].*/, '');
}

async function newerKernel(shell: Shell): Promise<string | undefined> {
  const options = { timeoutMs: 30 * SECOND };
  const [running, files] = await Promise.all([
    shell.run(['uname', '-r'], options),
    shell.run(['ls', '/boot'], options),
  ]);
  return [...files.matchAll(/^vmlinuz-(\d[\w.+~-]*)$/gm)]
    .map(([, kernel = '']) => kernel)
    .filter((kernel) => byVersion(versionOf(kernel), versionOf(running.trim())) > 0)
    .sort(byVersion)
    .at(-1);
}

/** Undefined if no reboot is needed. A container runs its host's kernel, not an installed one. */
export async function whyRebootRequired(
  shell: Shell,
  { settings }: MachineRecord,
): Promise<string | undefined> {
  const [kernel, isMarked] = await Promise.all([
    settings.type === 'vm' ? newerKernel(shell) : undefined,
    shell.exists(MARKER),
  ]);
  if (kernel) return `the kernel ${kernel} is installed but not running`;
  return isMarked ? `an update has written ${MARKER}` : undefined;
}
