/** What a spec reads from the user's computer, so that they see it before they confirm a plan. */
import { realpath } from 'node:fs/promises';
import { linkTargets, resolveLocal } from '../../addons/localFiles';
import { isUrl, MANIFEST_FILE } from '../../addons/manifest';
import { descriptorOf } from '../../distributions/descriptors';
import type { Environment } from '../../machines/access/settings';
import type { ClusterSpec, Problem, SecretReference, SpecPath } from '../../spec/model';
import { error, formatPath } from '../../spec/problems';
import { printable } from '../../support/lines';
import {
  canBeReadTwice,
  readSecret,
  secretPath,
  UnusableSecretError,
} from '../connections/userFiles';
import { refusedPlan, type Plan } from '../model/plan';

interface Where {
  env: Environment;
  specFolder: string;
}

interface NamedSecret {
  path: SpecPath;
  reference: SecretReference;
}

function secretsOf(spec: ClusterSpec): NamedSecret[] {
  const { ssh, join, datastoreUrl, addons, backup } = spec;
  const places: [SpecPath, SecretReference | undefined][] = [
    [['ssh', 'password'], ssh.password],
    [['join', 'token'], join?.token],
    [['datastore', 'url'], datastoreUrl],
    [['addons', 'proxmoxCsi', 'token'], addons.proxmoxCsi?.token],
    [['backup', 's3', 'accessKey'], backup.s3?.accessKey],
    [['backup', 's3', 'secretKey'], backup.s3?.secretKey],
    ...(descriptorOf(spec.distribution).secretReferences?.(spec) ?? []),
  ];
  return places.flatMap(([path, reference]) => (reference ? [{ path, reference }] : []));
}

async function addonSources(
  { addons }: ClusterSpec,
  specFolder: string,
): Promise<[SpecPath, string][]> {
  const rows: [SpecPath, string][] = [];
  async function add(
    path: SpecPath,
    written: string,
    wants: (name: string) => boolean,
  ): Promise<void> {
    if (isUrl(written)) return;
    const targets = await linkTargets(resolveLocal(specFolder, written), wants);
    for (const target of targets) rows.push([path, target]);
  }
  for (const [name, { repo, chart }] of Object.entries(addons.charts)) {
    // Helm reads hidden files too.
    if (!repo) await add(['addons', 'charts', name], chart, () => true);
  }
  for (const [index, written] of addons.manifests.entries()) {
    await add(['addons', 'manifests', index], written, (name) => MANIFEST_FILE.test(name));
  }
  return rows;
}

async function sourceOf(reference: SecretReference, specFolder: string): Promise<string> {
  if ('env' in reference) return `the environment variable ${reference.env}`;
  const path = secretPath(specFolder, reference.file);
  return realpath(path).catch(() => path);
}

/** Links are resolved, since a repository can hold one that leads to any file of the user's. */
async function describeInputs(spec: ClusterSpec, specFolder: string): Promise<string[]> {
  const rows: [SpecPath, string][] = [];
  for (const { path, reference } of secretsOf(spec)) {
    rows.push([path, await sourceOf(reference, specFolder)]);
  }
  rows.push(...(await addonSources(spec, specFolder)));
  if (rows.length === 0) return [];
  const lines = rows.map(
    ([path, source]) => `  ${formatPath(path)}: ${printable(source).replace(/\s/g, ' ')}`,
  );
  return [['The spec reads these from this computer, for the cluster:', ...lines].join('\n')];
}

/** A secret that is absent is no problem yet: a plan may be made where the secrets are not. */
async function checkSecret({ path, reference }: NamedSecret, where: Where): Promise<Problem[]> {
  if (!(await canBeReadTwice(reference, where.specFolder))) return [];
  try {
    await readSecret(formatPath(path), reference, where);
    return [];
  } catch (fault) {
    if (!(fault instanceof UnusableSecretError)) return [];
    return [error(path, `${fault.message} ${fault.hint}`)];
  }
}

export async function checkSecrets(spec: ClusterSpec, where: Where): Promise<Problem[]> {
  const checks = secretsOf(spec).map((secret) => checkSecret(secret, where));
  return (await Promise.all(checks)).flat();
}

/** Adds the list to the plan's notes, or refuses the plan for a secret that cannot be used. */
export async function withLocalInputs(
  planned: Plan,
  spec: ClusterSpec,
  where: Where,
): Promise<Plan> {
  if (planned.steps.length === 0) return planned;
  const problems = await checkSecrets(spec, where);
  if (problems.length > 0) return refusedPlan(planned.cluster, [...planned.problems, ...problems]);
  const notes = [...planned.notes, ...(await describeInputs(spec, where.specFolder))];
  return { ...planned, notes };
}
