import { bech32 } from '@scure/base';
import * as z from 'zod';
import { readSchedule } from '../cron';
import { DEFAULT_S3_REGION } from '../defaults';
import { integer, optional, Refusal, required, text, textJson, value } from './builders';
import { baseUrl } from './locations';
import { secret } from './values';

const X25519_BYTES = 32;
const RECIPIENT = /^age1[02-9ac-hj-np-z]{58}$/;
const OTHER_RECIPIENT = /^(ssh-|age1[a-z0-9-]{1,30}1[a-z0-9]{58})/;

function readRecipient(written: string): string | Refusal | undefined {
  if (/AGE-SECRET-KEY-/i.test(written)) {
    return new Refusal('This is a private key: remove it. "age-keygen -y" prints its public key.');
  }
  if (OTHER_RECIPIENT.test(written)) {
    return new Refusal('SSH, plugin and post-quantum keys are not supported.');
  }
  if (!written.startsWith('age1')) return undefined;
  const words = RECIPIENT.test(written) ? bech32.decodeUnsafe(written)?.words : undefined;
  const key = words && bech32.fromWordsUnsafe(words);
  if (key?.length === X25519_BYTES) return written;
  return new Refusal('Its checksum is wrong, so a character is missing or mistyped.');
}

const recipient = value(
  'a public key from age-keygen, which starts with age1',
  textJson(RECIPIENT),
  readRecipient,
);

const schedule = value('a cron schedule such as "0 3 * * *"', { type: 'string' }, (written) => {
  const read = readSchedule(written);
  return 'fault' in read ? new Refusal(read.fault) : read.schedule;
});

// These characters need no escaping in a URL, in XML or in a shell.
const PREFIX = /^[\w./-]*$/;
const MAX_PREFIX_LENGTH = 512;

const prefix = value('a path such as backups/homelab', textJson(PREFIX), (written) => {
  if (written.length > MAX_PREFIX_LENGTH) {
    return new Refusal(`The limit is ${MAX_PREFIX_LENGTH} characters.`);
  }
  if (!PREFIX.test(written)) return new Refusal('It may contain only letters, digits and - _ . /');
  const parts = written.split('/').filter((part) => part !== '');
  if (parts.some((part) => /^\.\.?$/.test(part)))
    return new Refusal('No part of the path may be . or ..');
  return parts.join('/');
});

const s3 = z.strictObject({
  endpoint: required(baseUrl, 'The URL of the S3 server, without the bucket.'),
  bucket: required(
    text('the name of a bucket', /^[A-Za-z0-9][\w.-]+[A-Za-z0-9]$/, 63),
    'The bucket, which must exist.',
  ),
  prefix: optional(prefix, 'The folder in the bucket. Defaults to the root of the bucket.'),
  region: optional(
    text('a region such as eu-central-1', /^[A-Za-z0-9][\w-]*$/, 63),
    'The region that requests are signed for.',
    DEFAULT_S3_REGION,
  ),
  accessKey: required(secret, 'The access key ID.'),
  secretKey: required(secret, 'The secret access key.'),
});

export const backup = z.strictObject({
  encryptTo: optional(
    z.array(recipient),
    'The age public keys to encrypt backups to. Any one of their private keys can decrypt a backup.',
  ),
  keep: optional(
    integer(1, 100_000),
    "How many of the cluster's backups to keep. If omitted, Slipway deletes none.",
  ),
  schedule: optional(
    schedule,
    'When the control planes upload a backup, in UTC. For k3s and kubeadm. Needs `s3`.',
  ),
  s3: optional(s3, 'The bucket that backups are uploaded to. Needs `encryptTo`.'),
});
