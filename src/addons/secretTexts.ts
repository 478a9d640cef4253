/** The secrets of one add-on, once they are read. */
import type { SpecPath } from '../spec/model';
import type { NamedSecret } from '../spec/secrets';

/** Masking "1" or "on" would garble every message, and hide nothing. */
const SHORTEST = 4;

export interface SecretSource {
  /** Undefined in a plan that is made where the secret cannot be read. */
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

/** Helm and the API quote a value as JSON, in base64 or by the line. */
export function concealAll(value: unknown, conceal: SecretSource['conceal']): void {
  if (typeof value === 'object' && value !== null) {
    for (const inner of Object.values(value)) concealAll(inner, conceal);
  } else if (typeof value === 'string' || typeof value === 'number') {
    const text = String(value);
    const lines = text.split('\n').map((line) => line.trim());
    const forms = [text, JSON.stringify(text).slice(1, -1), Buffer.from(text).toString('base64')];
    for (const form of [...forms, ...lines]) if (form.length >= SHORTEST) conceal(form);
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
  // Of a whole manifest or values file, the lines that are not secret must stay readable.
  const isWholeFile = (secret?: NamedSecret): boolean =>
    secret !== undefined && 'location' in secret;
  concealAll(
    texts.filter((_, index) => !isWholeFile(secrets[index])),
    conceal,
  );
  return { textOf: (secret) => byReference.get(keyOf(secret)), conceal };
}
