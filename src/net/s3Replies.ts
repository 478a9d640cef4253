/** Parses an S3 server's XML replies. */
import { parseXml, XmlElement } from '@rgrove/parse-xml';
import { SlipwayError } from '../support/errors';
import { printable } from '../support/lines';

export interface S3Object {
  key: string;
  sizeBytes: number;
}

const CHECK_REGION = 'Check `backup.s3.region` and `backup.s3.endpoint`.';
const HINTS = new Map([
  [
    'AccessDenied',
    'Check the keys in `backup.s3`, and that they have permission to list, read, write and delete.',
  ],
  ['AuthorizationHeaderMalformed', CHECK_REGION],
  ['InvalidAccessKeyId', 'Check `backup.s3.accessKey`.'],
  ['NoSuchBucket', 'Create the bucket, or correct `backup.s3.bucket`.'],
  ['NoSuchKey', '`slipway backup SPEC --list` shows the available backups.'],
  ['PermanentRedirect', CHECK_REGION],
  ['RequestTimeTooSkewed', "Correct this computer's clock."],
  ['SignatureDoesNotMatch', 'Check `backup.s3.secretKey`.'],
]);

function rootOf(xml: string, name: string): XmlElement | undefined {
  try {
    const { root } = parseXml(xml);
    return root?.name === name ? root : undefined;
  } catch {
    return undefined;
  }
}

function childrenOf(parent: XmlElement | undefined, name: string): XmlElement[] {
  const elements = parent?.children.filter((child) => child instanceof XmlElement) ?? [];
  return elements.filter((element) => element.name === name);
}

function textOf(parent: XmlElement | undefined, name: string): string {
  return childrenOf(parent, name)[0]?.text ?? '';
}

/** One page of ListObjectsV2. `next` is the token for the next page. */
export function readListing(xml: string, label: string): { objects: S3Object[]; next?: string } {
  const root = rootOf(xml, 'ListBucketResult');
  const next =
    textOf(root, 'IsTruncated') === 'true' ? textOf(root, 'NextContinuationToken') : undefined;
  if (!root || next === '') {
    throw new SlipwayError(`Cannot list ${label}: the response is not an S3 listing.`, {
      code: 'bucket-refused',
      hint: 'Check that `backup.s3.endpoint` is the S3 API, and not a web console.',
    });
  }
  const objects = childrenOf(root, 'Contents').map((entry) => ({
    key: textOf(entry, 'Key'),
    sizeBytes: Number(textOf(entry, 'Size')),
  }));
  return { objects, next };
}

/** The rest of the reply is left out, since it may repeat the access key. */
export function refusalOf(failure: string, status: number, xml: string): SlipwayError {
  const root = rootOf(xml, 'Error');
  const reason = /^\w{1,64}$/.exec(textOf(root, 'Code'))?.[0] ?? '';
  return new SlipwayError(
    `${failure}: the server responded with ${`${status} ${reason}`.trim()}.`,
    {
      code: reason === 'NoSuchKey' ? 'no-such-backup' : 'bucket-refused',
      evidence: printable(textOf(root, 'Message')).slice(0, 300) || undefined,
      hint: HINTS.get(reason) ?? "Check `backup.s3`, and the server's own log and free space.",
    },
  );
}
