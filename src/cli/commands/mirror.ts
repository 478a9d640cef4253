import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import { fetchMirror, type MirrorFetch } from '../../operations/mirror/fetch';
import { listMirror, type MirrorList, type MirrorSource } from '../../operations/mirror/list';
import { validateFile } from '../../operations/validate';
import { plural } from '../../support/format';
import { printable } from '../../support/lines';
import { handle, type Invocation } from '../action';
import { onSpec } from '../options';
import { problemsJson, tellProblems } from '../specFile';
import { print, printJson, table, tell } from '../terminal';

async function loadSource({
  args: [path = ''],
  options,
}: Invocation): Promise<MirrorSource | undefined> {
  const { spec, machines, problems } = await validateFile(path);
  if (spec) return { spec, machines, folder: dirname(resolve(path)) };
  tellProblems(path, problems);
  if (options.json) printJson({ problems: problemsJson(problems) });
  return undefined;
}

function printUndetermined(undetermined: MirrorList['undetermined']): void {
  if (undetermined.length === 0) return;
  print('\nSlipway could not determine everything:');
  for (const { message } of undetermined) print(`- ${printable(message)}`);
}

function printList({ version, files, packages, images, undetermined }: MirrorList): void {
  const tables = [
    [
      ['FILE', 'PURPOSE', 'CHECKSUM'],
      ...files.map((file) => [file.url, file.purpose, file.checksum ? 'yes' : 'none']),
    ],
    [
      ['PACKAGE', 'ARCHIVE'],
      ...packages.map(({ name, archive }) => [
        name,
        archive ?? "the OS's archive, with dependencies",
      ]),
    ],
    [['IMAGE', 'FOR'], ...images.map(({ name, purpose }) => [name, purpose])],
  ];
  print(`A new cluster at version ${version} needs these downloads.\n`);
  print(
    tables
      .filter((rows) => rows.length > 1)
      .map(table)
      .join('\n\n'),
  );
  printUndetermined(undetermined);
}

async function list(invocation: Invocation): Promise<boolean> {
  const source = await loadSource(invocation);
  if (!source) return false;
  const result = await listMirror(source, process.env, invocation.activity);
  if (invocation.options.json) printJson(result);
  else printList(result);
  return true;
}

function printFetch({ files, undetermined, complete }: MirrorFetch, folder: string): void {
  const rows = files.map(({ url, path, status, checksum }) => {
    if (status === 'failed') return [url, status, undefined];
    return [path, status, checksum ? 'verified' : 'none published'];
  });
  print(table([['FILE', 'STATUS', 'CHECKSUM'], ...rows]));
  printUndetermined(undetermined);
  for (const { url, error } of files) if (error) tell(printable(`${url}: ${error}`));
  print(
    complete
      ? `\n${folder} contains the spec's ${plural(files.length, 'file')}. It does not contain container images or the OS's packages. Run \`slipway mirror list\` to see those.`
      : `\n${folder} is not complete. Fix the cause, then run the same command again.`,
  );
}

async function fetchInto(invocation: Invocation): Promise<boolean> {
  const [, folder = ''] = invocation.args;
  const source = await loadSource(invocation);
  if (!source) return false;
  const result = await fetchMirror(source, folder, process.env, invocation.activity);
  if (invocation.options.json) printJson(result);
  else printFetch(result, folder);
  return result.complete;
}

export function addMirrorCommands(program: Command): void {
  const group = program
    .command('mirror')
    .description('prepare a mirror for a site without internet access');
  handle(
    onSpec(group, 'list', 'list the files, packages and container images that a spec needs'),
    list,
  );
  const fetching = onSpec(
    group,
    'fetch',
    "download and verify a spec's files, for `mirrors.downloads`",
  )
    .argument('<folder>', 'the folder to download to')
    .option('-y, --yes', 'accepted for scripts; this command never prompts');
  handle(fetching, fetchInto);
}
