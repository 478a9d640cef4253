/** Reads a Debian machine's current `packages`, DNS, `mirrors` and SSH keys. */
import { split } from 'shlex';
import { readAuthorizedKeys } from '../../../machines/authorizedKeys';
import type { Clues } from '../../../machines/givenSettings';
import { WORK_FOLDER } from '../../../machines/preparation';
import { readClues } from '../../../machines/settings/clues';
import { readOptional } from '../../../machines/settings/managedFiles';
import type { Shell } from '../../../machines/shell';
import { serviceFor } from '../../../services/registry';
import { changesTo, hasChange, type CurrentSettings } from '../../model/changes';
import { isSystemSetting, SYSTEM_SETTINGS } from '../../model/firstBootSettings';
import { keyNames, sshKeysDetail, systemDetails } from '../../model/systemDetails';
import type { ReadJob } from './job';

/** The script of the last change to `packages` stays on the machine. */
async function laterPackages(shell: Shell): Promise<string[]> {
  const lines = (await readOptional(shell, `${WORK_FOLDER}/packages.sh`)).split('\n');
  return lines
    .filter((line) => /^apt-get .* install /.test(line))
    .map((line) => split(line))
    .flatMap((words) => words.slice(words.lastIndexOf('-o') + 2))
    .filter((word) => !word.startsWith('-'));
}

async function cluesOn({ scope, desired, guest: { shell } }: ReadJob): Promise<Clues> {
  const runtime = serviceFor(desired.machine.role)
    ? undefined
    : scope.distribution.lifecycle?.runtime;
  const clues = await readClues(shell, desired.existing);
  return {
    ...clues,
    packages: [...(clues.packages ?? []), await laterPackages(shell)],
    registries: runtime ? [await runtime.readRegistries(shell)] : [],
  };
}

export async function compareSystemSettings(job: ReadJob): Promise<Partial<CurrentSettings>> {
  const { scope, desired, guest } = job;
  const names = changesTo(desired, ...SYSTEM_SETTINGS).map(({ setting }) => setting);
  if (names.every((name) => name === 'password') || !guest.record.ssh) return {};
  const clues = await cluesOn(job);
  const entries = names
    .filter(isSystemSetting)
    .map((name) => [name, systemDetails(scope, desired, name, clues)] as const);
  return { details: Object.fromEntries(entries) };
}

export async function compareSshKeys(job: ReadJob): Promise<Partial<CurrentSettings>> {
  const { scope, desired, guest } = job;
  if (!hasChange(desired, 'sshKeys')) return {};
  const has = await readAuthorizedKeys({ shell: guest.shell, user: guest.shell.user });
  const from = keyNames(has.filter(({ source }) => source === 'spec'));
  return { details: { sshKeys: [sshKeysDetail(scope.cluster.spec, from)] } };
}
