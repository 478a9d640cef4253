import { backUp, type Backup } from '../../operations/backup';
import { identityOf } from '../../spec/identity';
import { UsageError, type Invocation } from '../action';
import { localPath, STANDARD_OUTPUT, toStandardOutput } from '../outputFile';
import { loadSpec } from '../specFile';
import { print, printJson } from '../terminal';

const CONTENTS = { etcd: 'etcd and the keys', postgres: 'database and the keys', keys: 'keys' };

export async function backup(invocation: Invocation<{ output?: string }>): Promise<boolean> {
  const { options, activity, connect } = invocation;
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const write = (file: string | undefined): Promise<Backup> =>
    backUp(connect(), identityOf(spec), activity, file);
  if (options.output === STANDARD_OUTPUT) {
    if (process.stdout.isTTY) {
      throw new UsageError('A backup is binary, so it is not written to a terminal.', {
        hint: 'Redirect standard output, or name a file.',
      });
    }
    await toStandardOutput(invocation, write);
    return true;
  }
  const saved = await write(options.output && localPath(options.output));
  if (options.json) printJson(saved);
  else
    print(
      `The ${CONTENTS[saved.holds]} of ${spec.name} are in ${saved.file}. Whoever has that file controls the cluster.`,
    );
  return true;
}
