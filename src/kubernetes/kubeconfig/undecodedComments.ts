/** A comment may hold bytes that do not decode, such as a Windows-1252 accent. A rewrite keeps them. */
import { groupBy } from '../../support/collections';
import { decodeText, isGarbled } from '../../support/text';

const WORD = /([^ \t\r\n]+)/;

/** `text` as UTF-8, but each word that did not decode as the bytes that it was in `original`. */
export function withOriginalBytes(text: string, original: Buffer): Buffer {
  if (!isGarbled(text)) return Buffer.from(text);
  // Latin-1 maps each byte to one character and back.
  const words = original
    .toString('latin1')
    .split(WORD)
    .filter((word) => /[\x80-\xff]/.test(word));
  const spellings = groupBy(
    words.map((word) => Buffer.from(word, 'latin1')),
    decodeText,
  );
  const bytesOf = (word: string): Buffer =>
    (isGarbled(word) ? spellings.get(word)?.shift() : undefined) ?? Buffer.from(word);
  return Buffer.concat(text.split(WORD).map(bytesOf));
}
