import { decode } from 'whatwg-encoding';

/** UTF-8, or UTF-16 with a BOM. A byte that does not decode becomes U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return decode(bytes, 'UTF-8');
}

/** Whether decoding lost characters, or misread UTF-16 without a BOM as UTF-8. */
export function isGarbled(text: string): boolean {
  return /[\0\uFFFD\p{Surrogate}]/u.test(text);
}

/** Explains garbled text. The phrase follows the name of the file or value that contains it. */
export function whyGarbled(text: string): string {
  return text.includes('\0')
    ? 'contains NUL bytes, so it is binary, or UTF-16 without a BOM'
    : 'has a character that is not valid UTF-8, such as an accent saved as Windows-1252';
}

export const SAVE_AS_UTF8 = 'Save the file as UTF-8.';
