/** The secrets of one add-on, once they are read. */
import type { SpecPath } from '../spec/model';
import type { NamedSecret } from '../spec/secrets';

/** Masking "1" or "on" would garble every message, and hide nothing. */
const SHORTEST = 4;

export interface SecretSource {
  /** Undefined during a plan on a computer that cannot read the secret. */
  textOf: (secret: NamedSecret) => string | undefined;
  conceal: (secret: string) => void;
}

/** A manifest or a values file that is encrypted. */
export interface WholeFile extends NamedSecret {
  location: string;
}

export function wholeFile(location: string, path: SpecPath): WholeFile {
  return { path, reference: { sops: location }, location };
}

export const NO_SECRETS: SecretSource = { textOf: () => undefined, conceal() {} };

/** Masks each value of a decrypted file, since helm and the API quote values individually. */
export function concealAll(value: unknown, conceal: SecretSource['conceal']): void {
  if (typeof value === 'object' && value !== null) {
    for (const inner of Object.values(value)) concealAll(inner, conceal);
  } else if (typeof value === 'string' || typeof value === 'number') {
    if (String(value).length >= SHORTEST) conceal(String(value));
  }
}

/** `texts` are in the order of `secrets`. */
export function secretSource(
  secrets: NamedSecret[],
  texts: (string | undefined)[],
  conceal: SecretSource['conceal'],
): SecretSource {
  const keyOf = ({ reference }: NamedSecret): string => JSON.stringify(reference);
  const byReference = new Map(secrets.map((secret, index) => [keyOf(secret), texts[index]]));
  return { textOf: (secret) => byReference.get(keyOf(secret)), conceal };
}
