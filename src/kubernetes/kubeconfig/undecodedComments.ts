/** Preserves bytes in comments that do not decode, such as a Windows-1252 accent, in a rewrite. */
import { groupBy } from '../../support/collections';
import { decodeText, isGarbled } from '../../support/text';

const WORD = /([^ \t\r\n]+)/;

/** Encodes `text` as UTF-8, but restores each undecodable word's bytes from `original`. */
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
