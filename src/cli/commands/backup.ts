import { homeFrom } from '../../machines/access/settings';
import {
  backUp,
  listBackups,
  sendBackup,
  type Backup,
  type StoredBackup,
} from '../../operations/backup';
import { reportUncoveredVolumes } from '../../operations/volumeCoverage';
import { identityOf } from '../../spec/identity';
import { describeError } from '../../support/errors';
import { formatFileSize, formatUtc, plural } from '../../support/format';
import { printable } from '../../support/lines';
import { errorJson, UsageError, type Invocation } from '../action';
import {
  localPath,
  pipeToStandardOutput,
  refuseJsonOnStandardOutput,
  STANDARD_OUTPUT,
} from '../outputFile';
import { loadSpec, type SpecFile } from '../specFile';
import { print, printJson, table } from '../terminal';

const CONTENTS = {
  etcd: 'etcd snapshot and the keys',
  postgres: 'database and the keys',
  keys: 'keys',
};
const PLACES = { local: 'this computer', bucket: 'bucket' };

function describeBackup(cluster: string, saved: Backup): string {
  const { holds, file, encrypted, uploadedTo, pruned } = saved;
  const secrecy = encrypted
    ? 'The file is encrypted with age.'
    : 'Anyone who has that file controls the cluster.';
  return [
    `The ${CONTENTS[holds]} of ${cluster} are in ${file}. ${secrecy}`,
    ...(uploadedTo ? [`It was uploaded to ${uploadedTo}, and read back to verify it.`] : []),
    ...(pruned.length > 0 ? [`Pruned ${plural(pruned.length, 'older file')}.`] : []),
  ].join('\n');
}

function describeList(backups: StoredBackup[]): string {
  const rows = backups.map(({ name, takenAt, sizeBytes, place }) => {
    return [name, formatUtc(takenAt), formatFileSize(sizeBytes), PLACES[place]];
  });
  return table([['NAME', 'TAKEN (UTC)', 'SIZE', 'WHERE'], ...rows]);
}

/** If the bucket cannot be listed, the command shows the local backups and then fails. */
async function list({ options, activity }: Invocation, file: SpecFile): Promise<boolean> {
  const { spec, folder: specFolder } = file;
  const where = { env: process.env, home: homeFrom(process.env) };
  const { backups, bucketError } = await listBackups(where, { spec, specFolder }, activity);
  if (options.json) {
    printJson({ backups, error: bucketError && errorJson(bucketError) });
    if (bucketError) activity.warn(printable(describeError(bucketError)));
    return !bucketError;
  }
  if (backups.length > 0) print(describeList(backups));
  if (bucketError) throw bucketError;
  if (backups.length === 0) print(`${spec.name} has no backups.`);
  return true;
}

async function pipe(invocation: Invocation, { spec }: SpecFile): Promise<void> {
  const { activity, signal, connect } = invocation;
  if (process.stdout.isTTY) {
    throw new UsageError('A backup is binary, so it is not written to a terminal.', {
      hint: 'Redirect standard output, or specify a file.',
    });
  }
  refuseJsonOnStandardOutput(invocation);
  const session = connect();
  await sendBackup(session, spec, activity, (archive) => pipeToStandardOutput(archive, signal));
  await reportUncoveredVolumes(session, identityOf(spec), activity);
}

export async function backup(
  invocation: Invocation<{ output?: string; list?: boolean }>,
): Promise<boolean> {
  const { options, activity, connect } = invocation;
  if (options.list && options.output !== undefined) {
    throw new UsageError('--list does not write a backup, so you cannot use it with --output.');
  }
  const specFile = await loadSpec(invocation);
  if (!specFile) return false;
  if (options.list) return list(invocation, specFile);
  if (options.output === STANDARD_OUTPUT) {
    await pipe(invocation, specFile);
    return true;
  }
  const { spec, folder: specFolder } = specFile;
  const file = options.output ? localPath(options.output) : undefined;
  const session = connect();
  const saved = await backUp(session, { spec, specFolder, file }, activity);
  const uncoveredVolumes = await reportUncoveredVolumes(session, identityOf(spec), activity);
  if (options.json) printJson({ ...saved, uncoveredVolumes });
  else print(describeBackup(spec.name, saved));
  return true;
}
