import { exportSecrets, importSecrets, recoverSecrets } from '../../operations/secrets';
import { adminPassword, webConsoleOf } from '../../operations/webConsole';
import { identityOf } from '../../spec/identity';
import type { Invocation } from '../action';
import { localPath, STANDARD_OUTPUT, toStandardOutput } from '../outputFile';
import { loadSpec } from '../specFile';
import { print, printJson } from '../terminal';

export async function secretsExport(invocation: Invocation): Promise<boolean> {
  const { args, options, activity, connect } = invocation;
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const file = localPath(args[1] ?? '');
  const write = (path: string): Promise<void> =>
    exportSecrets(connect(), identityOf(spec), path, activity);
  if (file === STANDARD_OUTPUT) {
    await toStandardOutput(invocation, write);
    return true;
  }
  await write(file);
  if (options.json) printJson({ file });
  else
    print(
      `The secrets of ${spec.name} are in ${file}. Anyone who has that file controls the cluster.`,
    );
  return true;
}

export async function secretsImport(invocation: Invocation): Promise<boolean> {
  const { args, options, activity, connect } = invocation;
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const file = await importSecrets(connect(), identityOf(spec), args[1] ?? '', activity);
  if (options.json) printJson({ file });
  else print(`The secrets of ${spec.name} are stored in ${file}.`);
  return true;
}

export async function secretsRecover(
  invocation: Invocation<{ config?: string }>,
): Promise<boolean> {
  const { options, activity, connect } = invocation;
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const file = await recoverSecrets(connect(), identityOf(spec), options.config, activity);
  if (options.json) printJson({ file });
  else print(`The secrets of ${spec.name} are stored in ${file}.`);
  return true;
}

export async function secretsPassword(invocation: Invocation): Promise<boolean> {
  const { options, activity, connect } = invocation;
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const password = await adminPassword(connect(), identityOf(spec), activity);
  if (options.json) printJson({ ...webConsoleOf(spec), password });
  else print(password);
  return true;
}
