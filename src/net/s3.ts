/** The four S3 calls that backups need. URLs use path-style addressing. */
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { sign } from 'aws4';
import { request, type Dispatcher } from 'undici';
import { SlipwayError, throwIfCancelled } from '../support/errors';
import { formatBytes, formatDuration, GIB, MIB, plural } from '../support/format';
import { MINUTE } from '../support/wait';
import { withDeadline } from './deadline';
import { dispatcherFor, limited, SILENCE } from './download';
import { causeInWords, UnreachableError } from './errors';
import { readListing, refusalOf, type S3Object } from './s3Replies';

const MAX_REPLY_BYTES = 8 * MIB;
const MAX_PAGES = 1000;
/** S3's limit for one request. */
const MAX_UPLOAD_BYTES = 5 * GIB;

export interface BucketAccess {
  endpoint: string;
  bucket: string;
  region: string;
  accessKey: string;
  secretKey: string;
}

export interface Upload {
  chunks: AsyncIterable<Buffer>;
  sizeBytes: number;
  /** In hex. The server rejects a body with a different hash. */
  sha256: string;
}

interface Call {
  method: 'GET' | 'PUT' | 'DELETE';
  key?: string;
  query?: Record<string, string>;
  upload?: Upload;
  /** Completes the word "Cannot", and is followed by the bucket's name. */
  action: string;
  signal: AbortSignal | undefined;
}

export class Bucket {
  /** The bucket's name in messages. */
  readonly label: string;

  constructor(private readonly access: BucketAccess) {
    this.label = `the bucket ${access.bucket} at ${new URL(access.endpoint).host}`;
  }

  async list(prefix: string, signal: AbortSignal | undefined): Promise<S3Object[]> {
    const objects: S3Object[] = [];
    const query: Record<string, string> = { 'list-type': '2', prefix };
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const reply = await this.ask({ method: 'GET', query, action: 'list', signal });
      const page = readListing(reply, this.label);
      objects.push(...page.objects);
      if (page.next === undefined) return objects;
      query['continuation-token'] = page.next;
    }
    throw new SlipwayError(`The listing of ${this.label} is over ${plural(MAX_PAGES, 'page')}.`, {
      hint: 'Delete old backups there, or use another `backup.s3.prefix`.',
    });
  }

  /** There is no time limit as long as data keeps arriving. */
  read(key: string, signal: AbortSignal | undefined): AsyncGenerator<Buffer> {
    return this.send({ method: 'GET', key, action: `read ${key} from`, signal });
  }

  async write(key: string, upload: Upload, signal: AbortSignal | undefined): Promise<void> {
    if (upload.sizeBytes > MAX_UPLOAD_BYTES) {
      throw new SlipwayError(
        `${key} is over the upload limit of ${formatBytes(MAX_UPLOAD_BYTES)}.`,
        {
          hint: "Upload it with your S3 provider's own tool.",
        },
      );
    }
    const reply = this.send({ method: 'PUT', key, upload, action: `upload ${key} to`, signal });
    await text(limited(reply, MAX_REPLY_BYTES));
  }

  async delete(key: string, signal: AbortSignal | undefined): Promise<void> {
    await this.ask({ method: 'DELETE', key, action: `delete ${key} from`, signal });
  }

  /** For a call whose request and reply are both short. */
  private ask(call: Call): Promise<string> {
    const timeoutError = (): Error =>
      this.unreachable(call, new Error(`gave up after ${formatDuration(MINUTE)}`));
    return withDeadline({ timeoutMs: MINUTE, timeoutError, signal: call.signal }, (signal) =>
      text(limited(this.send({ ...call, signal }), MAX_REPLY_BYTES)),
    );
  }

  private urlOf({ key, query = {} }: Call): URL {
    const { endpoint, bucket } = this.access;
    const path = [bucket, ...(key?.split('/') ?? [])].map(encodeURIComponent).join('/');
    const url = new URL(`${endpoint}/${path}`);
    const pairs = Object.entries(query).map((pair) => pair.map(encodeURIComponent).join('='));
    url.search = pairs.join('&');
    return url;
  }

  private headersOf({ method, upload }: Call, url: URL): Record<string, string> {
    const { region, accessKey: accessKeyId, secretKey: secretAccessKey } = this.access;
    const headers = upload && {
      'content-length': String(upload.sizeBytes),
      'x-amz-content-sha256': upload.sha256,
    };
    const path = url.pathname + url.search;
    const signed = sign(
      { service: 's3', region, method, host: url.host, path, headers },
      { accessKeyId, secretAccessKey },
    );
    return { ...(signed.headers as Record<string, string>), 'user-agent': 'slipway' };
  }

  /** Yields the reply's body. A redirect is an error, because the signature covers the host. */
  private async *send(call: Call): AsyncGenerator<Buffer> {
    const { method, upload, signal } = call;
    const url = this.urlOf(call);
    const dispatcher = dispatcherFor(url);
    try {
      const headers = this.headersOf(call, url);
      const body = upload && Readable.from(upload.chunks, { objectMode: false });
      const reply = await request(url, { dispatcher, method, headers, body, signal, ...SILENCE });
      if (reply.statusCode >= 300) throw await this.refusal(call, reply);
      yield* reply.body;
    } catch (error) {
      throwIfCancelled(signal);
      throw error instanceof SlipwayError ? error : this.unreachable(call, error);
    } finally {
      void dispatcher.destroy();
    }
  }

  private async refusal(call: Call, reply: Dispatcher.ResponseData): Promise<SlipwayError> {
    const body = await text(limited(reply.body, MAX_REPLY_BYTES)).catch(() => '');
    return refusalOf(`Cannot ${call.action} ${this.label}`, reply.statusCode, body);
  }

  private unreachable({ action }: Call, cause: unknown): SlipwayError {
    return new UnreachableError(`Cannot ${action} ${this.label}: ${causeInWords(cause)}.`, {
      hint: 'Check `backup.s3.endpoint`, the network and HTTPS_PROXY. For a private certificate authority, set NODE_EXTRA_CA_CERTS.',
      cause,
    });
  }
}
