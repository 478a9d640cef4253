/** The secrets that a spec points to. */
import { addonSecrets } from '../../addons/sources';
import { descriptorOf } from '../../distributions/descriptors';
import type { ClusterSpec, MachineEntry, SecretReference, SpecPath } from '../../spec/model';
import { formatPath } from '../../spec/problems';
import { sectionOf } from '../../spec/rules';
import { secretsIn, type NamedSecret } from '../../spec/secrets';

function named(path: SpecPath, reference: SecretReference | undefined): NamedSecret[] {
  return reference ? [{ path, reference }] : [];
}

function cloudInitSecrets({ settings, origins }: MachineEntry): NamedSecret[] {
  return secretsIn(settings.cloudInit, origins.cloudInit ?? []);
}

export function secretsOf(spec: ClusterSpec): NamedSecret[] {
  const { ssh, join, backup } = spec;
  const descriptor = descriptorOf(spec.distribution);
  const all = [
    ...named(['ssh', 'password'], ssh.password),
    ...named(['join', 'token'], join?.token),
    ...named(['datastore', 'url'], spec.datastoreUrl),
    ...named(['datastore', 'postgres', 'password'], spec.datastorePassword),
    ...addonSecrets(spec),
    ...named(['backup', 's3', 'accessKey'], backup.s3?.accessKey),
    ...named(['backup', 's3', 'secretKey'], backup.s3?.secretKey),
    ...(descriptor.secretReferences?.(spec) ?? []).flatMap((place) => named(...place)),
    ...secretsIn(sectionOf(spec, descriptor), [descriptor.name]),
    ...secretsIn(spec.mirrors, ['mirrors']),
    ...spec.pools.flatMap(({ entries }) => entries.flatMap(cloudInitSecrets)),
  ];
  return [...new Map(all.map((secret) => [formatPath(secret.path), secret])).values()];
}
