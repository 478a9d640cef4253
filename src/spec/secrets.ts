/** A spec contains only references to secrets, never their values. */
import type { SecretReference, SpecPath } from './model';

export const SECRET_KEY = '$secret';

/** A placeholder in a raw config, which a run replaces with the secret's value. */
export interface EmbeddedSecret {
  [SECRET_KEY]: SecretReference;
}

export interface NamedSecret {
  /** The spec key that refers to the secret. */
  path: SpecPath;
  reference: SecretReference;
}

type WrittenSecret = Partial<Record<'env' | 'file' | 'sops' | 'key', string>>;

export function toSecret({ env, file, sops, key }: WrittenSecret = {}):
  SecretReference | undefined {
  if (env) return { env };
  if (sops) return key ? { sops, key } : { sops };
  return file ? { file } : undefined;
}

export function isEmbeddedSecret(value: unknown): value is EmbeddedSecret {
  return typeof value === 'object' && value !== null && Object.hasOwn(value, SECRET_KEY);
}

/** Copies the settings, and replaces each embedded secret with a string. */
export function replaceSecrets<Settings>(
  settings: Settings,
  path: SpecPath,
  textOf: (secret: NamedSecret) => string,
): Settings {
  function replace(value: unknown, at: SpecPath): unknown {
    if (isEmbeddedSecret(value)) return textOf({ path: at, reference: value[SECRET_KEY] });
    if (Array.isArray(value)) return value.map((item, index) => replace(item, [...at, index]));
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, item]) => [key, replace(item, [...at, key])]);
    return Object.fromEntries(entries);
  }
  return replace(settings, path) as Settings;
}

/** The secrets that are embedded in the settings at `path`. */
export function secretsIn(settings: unknown, path: SpecPath): NamedSecret[] {
  const found: NamedSecret[] = [];
  replaceSecrets(settings, path, (secret) => {
    found.push(secret);
    return '';
  });
  return found;
}
