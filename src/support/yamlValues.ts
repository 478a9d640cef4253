/** Finds the keys and values in a YAML document that are garbled or still encrypted. */
import { visit, type Document, type Scalar } from 'yaml';
import { isSopsValue } from './sops';
import { isGarbled } from './text';

function findStrings(
  document: Document,
  matches: (value: string, range: number[]) => boolean,
): Scalar.Parsed[] {
  const found: Scalar.Parsed[] = [];
  visit(document, {
    Scalar(_key, scalar) {
      const { value, range } = scalar;
      if (typeof value === 'string' && range && matches(value, range)) {
        found.push(scalar as Scalar.Parsed);
      }
    },
  });
  return found;
}

/** Ignores comments, and escapes such as `"\0"`. */
export function garbledValues(document: Document, text: string): Scalar.Parsed[] {
  return findStrings(
    document,
    (value, [start, end]) => isGarbled(value) && isGarbled(text.slice(start, end)),
  );
}

export function encryptedValues(document: Document): Scalar.Parsed[] {
  return findStrings(document, isSopsValue);
}
