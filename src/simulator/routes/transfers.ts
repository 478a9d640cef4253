import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { gunzipSync } from 'node:zlib';
import type { InternetFile } from '../internet';
import { badParameters, forbidden } from '../model/apiError';
import type { Storage } from '../model/storage';
import type { Task } from '../model/tasks';
import { hashOf } from '../model/values';
import type { Call, Route } from './route';

interface Destination {
  storage: Storage;
  content: string;
  fileName: string;
  /** The volume's name in its storage. */
  name: string;
}

interface ArrivedFile extends InternetFile {
  temporaryPath: string;
}

const extensions: Record<string, RegExp> = {
  iso: /.\.(iso|img)$/i,
  vztmpl: /.\.tar\.(gz|xz|zst|bz2)$/i,
  import: /.\.(ova|qcow2|raw|vmdk)$/,
};

function destinationOf({ datacenter, host, params }: Call): Destination {
  const storage = datacenter.storageOn(host, params.text('storage'));
  if (!storage.holdsFiles) throw new Error(`can't upload to storage type '${storage.type}'`);
  storage.activate(host);
  const content = params.text('content');
  const fileName = params
    .text('filename')
    .replace(/^.*[/\\]/, '')
    .replace(/[^\w.-]/g, '_');
  const extension = extensions[content];
  if (!extension) throw badParameters({ content: `upload content type '${content}' not allowed` });
  if (!extension.test(fileName)) {
    const why =
      content === 'import' ? 'invalid filename or wrong extension' : 'wrong file extension';
    throw badParameters({ filename: why });
  }
  return { storage, content, fileName, name: `${content}/${fileName}` };
}

/** Undefined when no checksum was given, or when it matches. */
function checksumMismatch({ params }: Call, bytes: Buffer): string | undefined {
  const expected = params.optional('checksum');
  if (!expected) return undefined;
  const actual = hashOf(params.text('checksum-algorithm'), bytes);
  return actual === expected.toLowerCase() ? undefined : `got '${actual}' != expect '${expected}'`;
}

function verifyChecksum(call: Call, bytes: Buffer, task: Task): void {
  const mismatch = checksumMismatch(call, bytes);
  if (mismatch) throw new Error(`checksum mismatch: ${mismatch}`);
  if (call.params.optional('checksum')) task.log('calculating checksum...OK, checksum verified');
}

/** An image is checked against the format that its file name claims. */
function virtualSizeOf(file: ArrivedFile, format: string, source?: string): number {
  const { body, virtualSizeBytes, temporaryPath } = file;
  if (format !== 'qcow2') return virtualSizeBytes ?? body.length;
  if (body.length < 32 || body.toString('latin1', 0, 4) !== 'QFI\xfb') {
    const cause = `qemu-img: Could not open '${temporaryPath}': Image is not in qcow2 format`;
    throw new Error(source ? `failed to verify file: ${cause}` : cause);
  }
  return virtualSizeBytes ?? Number(body.readBigUInt64BE(24));
}

function store(host: string, destination: Destination, file: ArrivedFile, source?: string): void {
  const { storage, content, name } = destination;
  const extension = name.slice(name.lastIndexOf('.') + 1);
  const formats: Record<string, string> = { iso: 'iso', vztmpl: `t${extension}` };
  const format = formats[content] ?? extension;
  storage.requireRoom(host, file.body.length);
  storage.put(host, name, {
    content,
    format,
    sizeBytes: file.body.length,
    usedBytes: file.body.length,
    bytes: file.body,
    virtualSizeBytes: content === 'import' ? virtualSizeOf(file, format, source) : undefined,
    source: source ?? `${storage.id}:${name}`,
  });
}

function upload(call: Call): Task {
  const { datacenter, host, file: body } = call;
  const destination = destinationOf(call);
  const { storage, content, name } = destination;
  if (!body) throw new Error('missing temporary file name');
  if (!storage.content.includes(content)) {
    throw new Error(`storage '${storage.id}' does not support '${content}' content`);
  }
  if (!datacenter.host(host).online) {
    throw new Error(`can't activate storage '${storage.id}' on node '${host}': No route to host`);
  }
  return call.startTask({
    type: 'imgcopy',
    // The host that receives the upload runs the task, which copies the file to the target host.
    host: call.apiHost,
    async work(task) {
      const temporaryPath = `/var/tmp/pveupload-${randomBytes(16).toString('hex')}`;
      task.log(`starting file import from: ${temporaryPath}`);
      verifyChecksum(call, body, task);
      task.log(`target node: ${host}`);
      task.log(`target file: ${storage.pathOf(name)}`);
      task.log(`file size is: ${body.length}`);
      await task.spend('uploadCopy');
      store(host, destination, { body, temporaryPath });
      task.log('finished file import successfully');
    },
  });
}

function acceptExisting(call: Call, path: string, bytes: Buffer, task: Task): void {
  if (!call.params.optional('checksum'))
    throw new Error(`refusing to override existing file '${path}'`);
  const mismatch = checksumMismatch(call, bytes);
  if (mismatch) throw new Error(`checksum mismatch: ${mismatch}, aborting`);
  task.log(
    'calculating checksum of existing file...OK, got correct file already, no need to download',
  );
}

function resolves({ datacenter, host }: Call, hostname: string): boolean {
  return isIP(hostname) !== 0 || datacenter.host(host).nameservers.length > 0;
}

export async function download(call: Call, destination: Destination, task: Task): Promise<void> {
  const { params, host, internet } = call;
  const { storage, content, name } = destination;
  const url = params.text('url');
  const path = storage.pathOf(name);
  if (params.optional('compression') && content !== 'iso') {
    throw new Error(`decompression not supported for ${content}`);
  }
  task.log(`downloading ${url} to ${path}`);
  const existing = storage.find(host, `${storage.id}:${name}`);
  if (existing) return acceptExisting(call, path, existing.bytes ?? Buffer.alloc(0), task);

  const { hostname } = new URL(url);
  if (!resolves(call, hostname)) {
    throw new Error(`download failed: wget: unable to resolve host address '${hostname}'`);
  }
  const file = internet.lookUp(url);
  task.log(`HTTP request sent, awaiting response... ${file ? '200 OK' : '404 Not Found'}`);
  if (!file) throw new Error('download failed: exit code 8');
  await task.spend('imageDownload');
  verifyChecksum(call, file.body, task);
  const isPacked = params.optional('compression') === 'gz' && url.endsWith('.gz');
  const unpacked = isPacked ? { body: gunzipSync(file.body) } : file;
  store(host, destination, { ...unpacked, temporaryPath: `${path}.tmp_dwnl.${task.pid}` }, url);
  task.log(`download of '${url}' to '${path}' finished`);
}

function requireNetworkAccess({ caller, host }: Call): void {
  const mayReachOut =
    caller.may(`/nodes/${host}`, 'Sys.AccessNetwork') ||
    (caller.may('/', 'Sys.Audit') && caller.may('/', 'Sys.Modify'));
  if (!mayReachOut) throw forbidden();
}

function queryUrl(call: Call): object {
  requireNetworkAccess(call);
  const url = call.params.text('url');
  const { hostname, pathname, port } = new URL(url);
  if (!resolves(call, hostname)) {
    const cause = `Can't connect to ${hostname}:${port || 443} (Temporary failure in name resolution)`;
    throw new Error(`invalid server response: '500 ${cause}'`);
  }
  const file = call.internet.lookUp(url);
  if (!file) throw new Error("invalid server response: '404 Not Found'");
  return { filename: pathname.split('/').at(-1), size: file.body.length };
}

function downloadUrl(call: Call): Task {
  const { params } = call;
  requireNetworkAccess(call);
  if (!/^(gz|lzo|zst|bz2)$/.test(params.optional('compression') ?? 'gz')) {
    const given = params.text('compression');
    throw badParameters({
      compression: `value '${given}' does not have a value in the enumeration 'gz, lzo, zst, bz2'`,
    });
  }
  const destination = destinationOf(call);
  const { storage, content, fileName } = destination;
  if (!storage.content.includes(content)) {
    throw new Error(`storage '${storage.id}' is not configured for content-type '${content}'`);
  }
  const work = (task: Task): Promise<void> => download(call, destination, task);
  return call.startTask({ type: 'download', id: fileName, work });
}

const path = '/nodes/{node}/storage/{storage}';
const needs: Route['needs'] = ['/storage/{storage}', 'Datastore.AllocateTemplate'];

export const transferRoutes: Route[] = [
  { method: 'POST', path: `${path}/upload`, needs, isNotForwarded: true, handle: upload },
  { method: 'POST', path: `${path}/download-url`, needs, handle: downloadUrl },
  { method: 'GET', path: '/nodes/{node}/query-url-metadata', handle: queryUrl },
];
