import { createHash, randomBytes } from 'node:crypto';

export type Params = Record<string, string | number | boolean | readonly string[] | undefined>;

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Below /api2/json. */
  path: string;
  params?: Params;
  upload?: Upload;
}

export interface Upload {
  content: string;
  filename: string;
  /** Called when the upload is sent, so that hundreds of queued uploads hold no file in memory. */
  read: () => Uint8Array;
}

interface Encoded {
  url: URL;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** A template tag that keeps each value inside its own segment of the path. */
export function apiPath(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

function encodeForm(params: Params): string {
  const form = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value === undefined) continue;
    for (const item of [value].flat()) {
      form.append(name, String(typeof item === 'boolean' ? Number(item) : item));
    }
  }
  return form.toString();
}

/** Proxmox reads the parts in exactly this order, and does not accept a chunked body. */
function encodeUpload({ content, filename, read }: Upload): Omit<Encoded, 'url'> {
  const bytes = read();
  const boundary = randomBytes(24).toString('hex');
  const start = (name: string): string =>
    `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const head = [
    `${start('content')}\r\n\r\n${content}`,
    `${start('checksum-algorithm')}\r\n\r\nsha256`,
    `${start('checksum')}\r\n\r\n${createHash('sha256').update(bytes).digest('hex')}`,
    `${start('filename')}; filename="${filename}"`,
    'Content-Type: application/octet-stream\r\n\r\n',
  ].join('\r\n');
  return {
    headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
    body: Buffer.concat([Buffer.from(head), bytes, Buffer.from(`\r\n--${boundary}--\r\n`)]),
  };
}

export function encodeRequest(endpoint: string, request: ApiRequest): Encoded {
  const url = new URL(`${endpoint}/api2/json${request.path}`);
  if (request.upload) return { url, ...encodeUpload(request.upload) };
  const form = encodeForm(request.params ?? {});
  if (request.method === 'POST' || request.method === 'PUT') {
    return { url, headers: { 'content-type': 'application/x-www-form-urlencoded' }, body: form };
  }
  if (form) url.search = form;
  return { url, headers: {} };
}
