/** The secrets that a spec points to. */
import { addonSecrets } from '../../addons/sources';
import { descriptorOf } from '../../distributions/descriptors';
import type { ClusterSpec, MachineEntry, SecretReference, SpecPath } from '../../spec/model';
import { formatPath } from '../../spec/problems';
import { sectionOf } from '../../spec/rules';
import { secretsIn, type NamedSecret } from '../../spec/secrets';
import { present } from '../../spec/settings';
import { matchedIn, type ClusterScope, type MatchedMachine } from './machines';

function named(path: SpecPath, reference: SecretReference | undefined): NamedSecret[] {
  return reference ? [{ path, reference }] : [];
}

export function cloudInitSecrets({ settings, origins }: MachineEntry): NamedSecret[] {
  return secretsIn(settings.cloudInit, origins.cloudInit ?? []);
}

/** The parts of the spec whose secrets a run reveals before it writes a node's config. */
export function revealedParts(spec: ClusterSpec): Partial<ClusterSpec> {
  const section = sectionOf(spec, descriptorOf(spec.distribution));
  return { mirrors: spec.mirrors, [spec.distribution]: section };
}

export function embeddedSecrets(spec: ClusterSpec): NamedSecret[] {
  return secretsIn(revealedParts(spec), []);
}

export function passwordSecret({ ssh }: ClusterSpec): NamedSecret[] {
  return named(['ssh', 'password'], ssh.password);
}

export function datastoreSecret(spec: ClusterSpec): NamedSecret | undefined {
  return [
    ...named(['datastore', 'url'], spec.datastoreUrl),
    ...named(['datastore', 'postgres', 'password'], spec.datastorePassword),
  ][0];
}

export function secretsOf(spec: ClusterSpec): NamedSecret[] {
  const { join, backup } = spec;
  const descriptor = descriptorOf(spec.distribution);
  const all = [
    ...passwordSecret(spec),
    ...named(['join', 'token'], join?.token),
    ...present([datastoreSecret(spec)]),
    ...addonSecrets(spec),
    ...named(['backup', 's3', 'accessKey'], backup.s3?.accessKey),
    ...named(['backup', 's3', 'secretKey'], backup.s3?.secretKey),
    ...(descriptor.secretReferences?.(spec) ?? []).flatMap((place) => named(...place)),
    ...embeddedSecrets(spec),
    ...spec.pools.flatMap(({ entries }) => entries.flatMap(cloudInitSecrets)),
  ];
  return [...new Map(all.map((secret) => [formatPath(secret.path), secret])).values()];
}

/** The database comes first. Control planes that join later get the new password anyway. */
export function withOldPassword(scope: ClusterScope): MatchedMachine[] {
  const secret = datastoreSecret(scope.cluster.spec);
  const outdated = matchedIn(scope).filter(
    ({ existing }) => secret && existing.changedSecrets?.includes(formatPath(secret.path)),
  );
  return [
    ...outdated.filter(({ machine }) => machine.role === 'database'),
    ...outdated.filter(({ machine }) => machine.role !== 'database'),
  ].filter(({ existing }) => existing.record.stage !== 'created');
}
