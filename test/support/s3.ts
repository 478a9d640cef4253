// A small S3 server on loopback. It checks signatures with code of its own, not the product's signer.
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const BUCKET = 'backups';
const REGION = 'us-east-1';
const KEYS = { S3_ACCESS_KEY: 'test-access-key', S3_SECRET_KEY: 'test/secret+key' };
const AUTHORIZATION =
  /^AWS4-HMAC-SHA256 Credential=([^/]+)\/([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$/;

const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
const escapeXml = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

function encode(text) {
  const asHex = (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text).replace(/[!'()*]/g, asHex);
}

function signatureOf({ method, headers }, url, scope, signed) {
  const query = [...url.searchParams].map(([name, value]) => `${encode(name)}=${encode(value)}`);
  const canonical = [
    method,
    url.pathname.split('/').map(decodeURIComponent).map(encode).join('/'),
    query.sort().join('&'),
    ...signed.split(';').map((name) => `${name}:${headers[name]}`),
    '',
    signed,
    headers['x-amz-content-sha256'],
  ].join('\n');
  const key = scope.split('/').reduce(hmac, `AWS4${KEYS.S3_SECRET_KEY}`);
  const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  return hmac(key, text).toString('hex');
}

function refusal(status, code) {
  return { status, body: `<Error><Code>${code}</Code><Message>Refused.</Message></Error>` };
}

function checkSignature(request, url, body) {
  const { headers } = request;
  const [, accessKey, scope, signed, signature] = AUTHORIZATION.exec(headers.authorization) ?? [];
  if (!signed?.split(';').includes('host')) return refusal(403, 'AccessDenied');
  if (accessKey !== KEYS.S3_ACCESS_KEY) return refusal(403, 'InvalidAccessKeyId');
  if (scope !== `${headers['x-amz-date']?.slice(0, 8)}/${REGION}/s3/aws4_request`)
    return refusal(400, 'AuthorizationHeaderMalformed');
  if (signature !== signatureOf(request, url, scope, signed))
    return refusal(403, 'SignatureDoesNotMatch');
  if (headers['x-amz-content-sha256'] !== sha256(body))
    return refusal(400, 'XAmzContentSHA256Mismatch');
  return undefined;
}

/** The pages are short, so that most listings need several pages. */
function listing(objects, query, pageSize = 2) {
  const after = Buffer.from(query.get('continuation-token') ?? '', 'base64').toString();
  const keys = [...objects.keys()]
    .filter((key) => key.startsWith(query.get('prefix') ?? '') && key > after)
    .sort();
  const page = keys.slice(0, pageSize);
  const isTruncated = keys.length > page.length;
  const token = isTruncated && Buffer.from(page.at(-1)).toString('base64');
  const parts = [
    `<IsTruncated>${isTruncated}</IsTruncated>`,
    token ? `<NextContinuationToken>${token}</NextContinuationToken>` : '',
    ...page.map(
      (key) =>
        `<Contents><Key>${escapeXml(key)}</Key><Size>${objects.get(key).length}</Size></Contents>`,
    ),
  ];
  const namespace = 'xmlns="http://s3.amazonaws.com/doc/2006-03-01/"';
  return {
    status: 200,
    body: `<ListBucketResult ${namespace}>${parts.join('')}</ListBucketResult>`,
  };
}

function perform(objects, { method, key, query, body }) {
  if (!key)
    return query.get('list-type') === '2'
      ? listing(objects, query)
      : refusal(501, 'NotImplemented');
  if (method === 'GET')
    return objects.has(key) ? { status: 200, body: objects.get(key) } : refusal(404, 'NoSuchKey');
  if (method === 'PUT') objects.set(key, body);
  if (method === 'DELETE') objects.delete(key);
  return { status: method === 'PUT' ? 200 : 204 };
}

/**
 * `settings` is the spec's `backup.s3`, and `env` has the access keys that it names. `intercept`
 * can respond to a signed call instead of the server, or delay the call.
 */
export async function startS3(prefix = 'clusters') {
  const s3 = { objects: new Map(), calls: [], intercept: undefined, refusal, env: KEYS };

  async function answer(request) {
    const url = new URL(request.url, 'http://s3.invalid');
    const body = await buffer(request);
    const [, bucket, ...path] = url.pathname.split('/').map(decodeURIComponent);
    const call = { method: request.method, key: path.join('/'), query: url.searchParams, body };
    s3.calls.push(call);
    return (
      checkSignature(request, url, body) ??
      (bucket === BUCKET ? undefined : refusal(404, 'NoSuchBucket')) ??
      (await s3.intercept?.(call)) ??
      perform(s3.objects, call)
    );
  }

  const server = createServer((request, response) => {
    answer(request).then(
      ({ status, body }) => response.writeHead(status).end(body),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const settings = {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    bucket: BUCKET,
    prefix,
    accessKey: { env: 'S3_ACCESS_KEY' },
    secretKey: { env: 'S3_SECRET_KEY' },
  };
  return Object.assign(s3, { settings, close });
}
