import * as z from 'zod';
import { formatBytes, MIB } from '../../support/format';
import type { Checksum, CountOrPercentage, Taint } from '../model';
import { closest, didYouMean } from '../problems';
import { annotate, optional, Refusal, text, textJson, value } from './builders';
import { line, localPath } from './locations';
import { LABEL_KEY, LABEL_VALUE, whole } from './names';

export const SIZE = /^(\d+(?:\.\d+)?|\.\d+)\s*(?:([KMGTkmgt])[Ii]?[Bb]?)?$/;
const MIB_PER_UNIT: Record<string, number> = { k: 1 / 1024, m: 1, g: 1024, t: 1024 ** 2 };
const MAX_SIZE_MIB = 64 * 1024 ** 2;

export function readMiB(written: string, bareUnit: 'm' | 'g'): number | Refusal | undefined {
  if (/^\d+,\d/.test(written)) {
    return new Refusal('Use a decimal point for a fraction, and no thousands separator.');
  }
  const [, amount, unit = bareUnit] = SIZE.exec(written) ?? [];
  const size = Number(amount) * (MIB_PER_UNIT[unit.toLowerCase()] ?? NaN);
  if (size > MAX_SIZE_MIB) return new Refusal(`The limit is ${formatBytes(MAX_SIZE_MIB * MIB)}.`);
  return size >= 1 ? size : undefined;
}

export const memorySize = value('a size such as 4GiB', textJson(SIZE), (written) => {
  const size = readMiB(written, 'm');
  return typeof size === 'number' ? Math.round(size) : size;
});

export const diskSize = value('a size such as 32GiB', textJson(SIZE), (written) => {
  const size = readMiB(written, 'g');
  if (typeof size !== 'number') return size;
  if (size % 1024 === 0) return size / 1024;
  const rounded = `${Math.ceil(size / 1024)}GiB`;
  return new Refusal(
    `A disk's size must be a whole number of GiB. ${didYouMean(rounded)}`,
    rounded,
  );
});

const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;
const TAINT = whole(`(?<key>${LABEL_KEY})(=(?<value>${LABEL_VALUE})?)?:(?<effect>[A-Za-z]+)`);

export const taint = value<Taint>(
  'a taint such as dedicated=data:NoSchedule',
  { type: 'string' },
  (written) => {
    const parts = written.length < 400 ? TAINT.exec(written)?.groups : undefined;
    if (!parts?.key || !parts.effect) return undefined;
    const effect = EFFECTS.find((name) => name.toLowerCase() === parts.effect?.toLowerCase());
    if (effect) return { key: parts.key, ...(parts.value && { value: parts.value }), effect };
    const near = closest(parts.effect, EFFECTS);
    if (!near) return new Refusal(`The valid effects are ${EFFECTS.join(', ')}.`);
    return new Refusal(didYouMean(near), written.replace(/[^:]+$/, near));
  },
);

const CHECKSUM = /^(?:(?:sha|SHA)(256|512)[:=] ?)?([0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})$/;

export const checksum = value<Checksum>(
  'a SHA-256 or SHA-512 in hex, with or without "sha256:" or "sha512:" before it',
  textJson(CHECKSUM),
  (written) => {
    const [, named, digits] = CHECKSUM.exec(written) ?? [];
    if (!digits) return undefined;
    const bits = digits.length === 64 ? '256' : '512';
    if (named && named !== bits) return new Refusal(`It has the length of a SHA-${bits}.`);
    return { algorithm: `sha${bits}`, value: digits.toLowerCase() };
  },
);

const KEY_TYPE =
  '(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\\d{3}|sk-(?:ssh-ed25519|ecdsa-sha2-nistp256)@openssh\\.com)';
const PUBLIC_KEY = new RegExp(`^(${KEY_TYPE})[ \\t]+([A-Za-z0-9+/]+={0,2})(?:[ \\t](.*))?$`);

export const publicKey = value(
  'one line from a .pub file, such as "ssh-ed25519 AAAA... me@laptop"',
  { type: 'string' },
  (written) => {
    if (written.includes('PRIVATE KEY')) return new Refusal('This is a private key: remove it.');
    const [, type, key, comment = ''] = PUBLIC_KEY.exec(written) ?? [];
    if (!key) return undefined;
    return `${type} ${key} ${comment.trim().replace(/[^\w@.+=:, -]/g, '_')}`.trim();
  },
);

const CERTIFICATE = /-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----/g;

/** Extracts each certificate and rewraps it, since YAML may have folded its lines. */
export const certificates = value(
  'PEM text that starts with -----BEGIN CERTIFICATE-----',
  { type: 'string' },
  (written) => {
    if (written.includes('PRIVATE KEY'))
      return new Refusal('It contains a private key. Remove the key.');
    const found = [...written.matchAll(CERTIFICATE)].map(([, body = '']) => {
      const lines = body.replace(/\s/g, '').match(/.{1,64}/g) ?? [];
      return ['-----BEGIN CERTIFICATE-----', ...lines, '-----END CERTIFICATE-----', ''].join('\n');
    });
    const isComplete = found.length === written.split('-----BEGIN').length - 1;
    return found.length > 0 && isComplete ? found : undefined;
  },
);

export const secret = annotate(
  z.strictObject({
    env: optional(
      text('the name of a variable', /^[A-Za-z_]\w*$/),
      'The environment variable that holds the secret.',
    ),
    file: optional(localPath(), 'The file that holds the secret, relative to the spec.'),
    sops: optional(
      localPath(),
      'A file that is encrypted with SOPS, relative to the spec. Your own `sops` decrypts it.',
    ),
    key: optional(
      line('a key such as stringData.token'),
      'With `sops`: the key of one value in that file, such as `stringData.token`. If omitted, the secret is the whole file.',
    ),
  }),
  {
    secret: true,
    heading: 'Secret',
    expected: '{ env: NAME }, { file: PATH } or { sops: PATH, key: KEY }',
  },
);

const AMOUNT = /^(\d{1,4}) ?(%?)$/;

export const countOrPercentage = value<CountOrPercentage>(
  'a whole number of at least 1, or a percentage from 1% to 100%',
  textJson(AMOUNT),
  (written) => {
    const [, digits, percentSign] = AMOUNT.exec(written) ?? [];
    const amount = Number(digits);
    if (!(amount >= 1) || (percentSign && amount > 100)) return undefined;
    return percentSign ? { percent: amount } : { count: amount };
  },
);
