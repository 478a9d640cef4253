/** The settings of one control-plane node's backup timer, and their digests for its record. */
import { join, quote } from 'shlex';
import type { S3Settings } from '../../spec/model';
import { digestOf } from '../../support/config';
import type { MachineRecord } from '../record';
import { calendarOf } from './calendar';

/** Its digest is stored, so a new field must be undefined for any spec that does not set it. */
export interface TimerSettings {
  schedule: string;
  encryptTo: string[];
  keep?: number;
  s3: S3Settings;
  machine: string;
  /** How many control-plane nodes get their turn before this one. */
  rank: number;
  cluster: Pick<
    MachineRecord['cluster'],
    'name' | 'distribution' | 'datastore' | 'podCidr' | 'serviceCidr' | 'ipv6' | 'cni' | 'features'
  >;
  proxy?: { url: string; except: string };
}

export interface BucketKeys {
  accessKey: string;
  secretKey: string;
}

export function settingsDigest(settings: TimerSettings): string {
  return digestOf(settings);
}

/** What goes into the salted digest of the keys. */
export function keysText({ accessKey, secretKey }: BucketKeys): string {
  return `${accessKey}:${secretKey}`;
}

function curlConfig({ proxy }: TimerSettings, { accessKey, secretKey }: BucketKeys): string {
  const options = {
    user: `${accessKey}:${secretKey}`,
    ...(proxy && { proxy: proxy.url, noproxy: proxy.except }),
  };
  return Object.entries(options)
    .map(([name, value]) => `${name} = "${value.replace(/["\\]/g, '\\$&')}"`)
    .join('\n');
}

/** The variables that the script reads. */
export function settingsText(settings: TimerSettings, address: string, keys: BucketKeys): string {
  const { s3, machine } = settings;
  const { name, distribution, datastore, podCidr, serviceCidr, ipv6, cni, features } =
    settings.cluster;
  // The script adds the facts that are known only at backup time.
  const facts = { format: 1, cluster: name, distribution, machine, address };
  const values = {
    CLUSTER: name,
    MACHINE: machine,
    RANK: String(settings.rank),
    DATASTORE: datastore ?? '',
    FACTS: JSON.stringify({ ...facts, settings: { podCidr, serviceCidr, ipv6, cni, features } }),
    KEEP: String(settings.keep ?? ''),
    ENDPOINT: s3.endpoint,
    BUCKET: s3.bucket,
    FOLDER: s3.prefix && `${s3.prefix}/`,
    REGION: s3.region,
    CURL_CONFIG: curlConfig(settings, keys),
  };
  return [
    '# Written by Slipway from `backup` in the spec.',
    ...Object.entries(values).map(([variable, value]) => `${variable}=${quote(value)}`),
    `CALENDAR=(${join(calendarOf(settings.schedule))})`,
    `RECIPIENTS=(${join(settings.encryptTo)})`,
    '',
  ].join('\n');
}
