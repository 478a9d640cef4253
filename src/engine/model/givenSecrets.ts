/** The secrets that a machine gets, and the keys of their digests in its record. */
import type { Distribution } from '../../distributions/distribution';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Machine } from '../../spec/model';
import { secretsIn, type NamedSecret } from '../../spec/secrets';
import { digestOf } from '../../support/config';
import { cloudInitSecrets, datastoreSecret, embeddedSecrets, passwordSecret } from './secrets';

/** The first-boot setting or the config that holds the secret. These values are a stored format. */
export type SecretUse =
  'password' | 'cloudInit' | 'registryLogins' | 'joining' | 'distribution' | 'datastore' | 'server';

export interface GivenSecret extends NamedSecret {
  use: SecretUse;
  /** In the record's `digests.secrets`. */
  key: string;
}

/** A secret from a different source is a different secret, except where only its value matters. */
function given(use: SecretUse, secrets: NamedSecret[]): GivenSecret[] {
  return secrets.map((secret) => {
    const source = use === 'datastore' ? '' : digestOf(secret.reference).slice(0, 8);
    return { ...secret, use, key: `${use}:${source}` };
  });
}

export function hasUse(key: string, use: SecretUse): boolean {
  return key.startsWith(`${use}:`);
}

/** The part of a secret that is digested. For `server`, it is the URL without the password. */
export function digestInput({ use }: GivenSecret, text: string): string {
  if (use === 'server') return text.trim().replace(/(?<=^[^/]+\/\/[^:/@]*):.*(?=@)|\?.*/g, '');
  return use === 'datastore' ? text.trim() : text;
}

function ofNode(spec: ClusterSpec, distribution: Distribution, machine: Machine): GivenSecret[] {
  const embedded = embeddedSecrets(spec);
  if (embedded.length === 0) return [];
  // A driver's view of its settings no longer has the spec paths, so match by reference.
  const within = (settings: unknown): NamedSecret[] => {
    const sources = secretsIn(settings, []).map(({ reference }) => digestOf(reference));
    return embedded.filter(({ reference }) => sources.includes(digestOf(reference)));
  };
  return [
    ...given('registryLogins', secretsIn(spec.mirrors, ['mirrors'])),
    ...given('joining', within(distribution.lifecycle?.settings?.join?.(spec))),
    ...given('distribution', within(distribution.rawSettings(spec, machine))),
  ];
}

function ofDatastore(spec: ClusterSpec, { role }: Machine): GivenSecret[] {
  const secret = datastoreSecret(spec);
  if (!secret || (role !== 'control-plane' && role !== 'database')) return [];
  return [...given('datastore', [secret]), ...(spec.datastoreUrl ? given('server', [secret]) : [])];
}

export function secretsGivenTo(
  spec: ClusterSpec,
  distribution: Distribution,
  machine: Machine,
): GivenSecret[] {
  return [
    ...given('password', passwordSecret(spec)),
    ...given('cloudInit', cloudInitSecrets(machine.entry)),
    ...(runsKubernetes(machine.role) ? ofNode(spec, distribution, machine) : []),
    ...ofDatastore(spec, machine),
  ];
}
