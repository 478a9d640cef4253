/** A spec holds no secret. It says where each one is. */
import type { SecretReference, SpecPath } from './model';

export const SECRET_KEY = '$secret';

/** Stands for a text inside a raw config, until a run replaces it. */
export interface EmbeddedSecret {
  [SECRET_KEY]: SecretReference;
}

export interface NamedSecret {
  /** The key of the spec that asks for it. */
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

/** A copy of the settings with a text in the place of each embedded secret. */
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
