/** Lists what a spec reads from the user's computer, for review before a plan is confirmed. */
import { realpath } from 'node:fs/promises';
import { addonSources } from '../../addons/sources';
import { isOfOnceEntry } from '../../addons/specAddons';
import type { ClusterSpec, Problem, SecretReference, SpecPath } from '../../spec/model';
import { error, formatPath } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { printable } from '../../support/lines';
import { resolveLocal } from '../../support/userFiles';
import { UnusableSecretError, type SecretReader } from '../../tools/secretReader';
import { secretsOf } from '../model/secrets';
import { refusedPlan, type Plan } from '../model/plan';

async function sourceOf(reference: SecretReference, specFolder: string): Promise<string> {
  if ('env' in reference) return `the environment variable ${reference.env}`;
  const path = resolveLocal(specFolder, 'sops' in reference ? reference.sops : reference.file);
  return realpath(path).catch(() => path);
}

/** Resolves symlinks, because a link in a repository can point to any of the user's files. */
async function describeInputs(spec: ClusterSpec, specFolder: string): Promise<string[]> {
  const rows: [SpecPath, string][] = [];
  for (const { path, reference } of secretsOf(spec)) {
    rows.push([path, await sourceOf(reference, specFolder)]);
  }
  for (const { path, realPath } of spec.includedFiles ?? []) rows.push([path, realPath]);
  rows.push(...(await addonSources(spec, specFolder)));
  if (rows.length === 0) return [];
  const lines = rows.map(
    ([path, source]) => `  ${formatPath(path)}: ${printable(source).replace(/\s/g, ' ')}`,
  );
  return [['The spec reads these inputs for the cluster from this computer:', ...lines].join('\n')];
}

/** A missing secret is not an error yet: the plan may be created on a computer without it. */
export async function checkSecrets(
  spec: ClusterSpec,
  reader: SecretReader,
  activity: Activity,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  // An add-on that was handed over no longer needs its secrets. The add-on checks cover those.
  for (const secret of secretsOf(spec).filter(({ path }) => !isOfOnceEntry(spec, path))) {
    const found = await reader.peek(secret, activity);
    if (found instanceof UnusableSecretError)
      problems.push(error(secret.path, `${found.message} ${found.hint}`));
  }
  return problems;
}

/** Adds the inputs to the plan's notes, or refuses the plan if a secret is unusable. */
export async function withLocalInputs(
  planned: Plan,
  { spec, specFolder, reader }: { spec: ClusterSpec; specFolder: string; reader: SecretReader },
  activity: Activity,
): Promise<Plan> {
  if (planned.steps.length === 0) return planned;
  const problems = await checkSecrets(spec, reader, activity);
  if (problems.length > 0) return refusedPlan(planned.cluster, [...planned.problems, ...problems]);
  const notes = [...planned.notes, ...(await describeInputs(spec, specFolder))];
  return { ...planned, notes };
}
