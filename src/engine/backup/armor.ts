/** Decodes the output of `age --armor` as a stream. The library can decode only a whole string. */
import { getBOMEncoding } from 'whatwg-encoding';
import { decodeText } from '../../support/text';
import type { Chunks } from './chunks';
import { cutShort, damaged } from './faults';

// White space is dropped before anything is compared.
const BEGIN = '-----BEGINAGEENCRYPTEDFILE-----';
const END = '-----ENDAGEENCRYPTEDFILE-----';
const WHITE_SPACE = /\s+/g;

export function isArmored(start: Buffer): boolean {
  return decodeText(start).replace(WHITE_SPACE, '').startsWith(BEGIN);
}

/** The first chunk must be one that `isArmored` accepts. */
export async function* withoutArmor(chunks: Chunks, name: string): AsyncGenerator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  for await (const chunk of chunks) {
    const skipped = decoder ? 0 : BEGIN.length;
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'UTF-8');
    rest += decoder.decode(chunk, { stream: true }).replace(WHITE_SPACE, '').slice(skipped);
    const dash = rest.indexOf('-');
    const whole = dash === -1 ? rest.length - (rest.length % 4) : dash;
    yield Buffer.from(rest.slice(0, whole), 'base64');
    rest = rest.slice(whole);
    if (dash !== -1 && !END.startsWith(rest)) throw damaged(name, 'its ASCII armor is invalid');
  }
  if (rest !== END) throw cutShort(name);
}
