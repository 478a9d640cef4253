import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastLines } from '../../../src/support/lines';
import { MINUTE, NotYet, waitFor } from '../../../src/support/wait';
import { folderOf } from './cache';
import { run } from './programs';
import { GATEWAY, scratchFolder } from './sandbox';

const PORT = 8333;
const BUCKET = 'backups';

/** SeaweedFS on the lab's bridge, with one bucket and one access key. */
export class S3Server {
  private readonly folder = scratchFolder('s3');
  private server: ChildProcess | undefined;

  /** For `backup.s3` in a spec. */
  readonly settings = {
    endpoint: `http://${GATEWAY}:${PORT}`,
    bucket: BUCKET,
    prefix: 'clusters/lab',
    accessKey: { env: 'LAB_S3_ACCESS_KEY' },
    secretKey: { env: 'LAB_S3_SECRET_KEY' },
  };

  /** The variables that those settings name. */
  readonly env = {
    LAB_S3_ACCESS_KEY: `LAB${randomBytes(8).toString('hex').toUpperCase()}`,
    LAB_S3_SECRET_KEY: `${randomBytes(27).toString('base64')}/+`,
  };

  private readonly login = `${this.env.LAB_S3_ACCESS_KEY}:${this.env.LAB_S3_SECRET_KEY}`;

  /** A server that is restarted after `stop` keeps its objects. */
  async start(): Promise<void> {
    const log = join(this.folder, 'weed.log');
    const output = openSync(log, 'a');
    this.server = spawn(join(folderOf('s3'), 'weed'), this.arguments(), {
      cwd: this.folder,
      stdio: ['ignore', output, output],
    });
    await waitFor({ what: 'SeaweedFS to store an object', timeoutMs: 2 * MINUTE }, async () => {
      if (this.server.exitCode !== null) throw new Error(lastLines(readFileSync(log, 'utf8'), 20));
      return this.tryOut().catch((error) => new NotYet(error.message));
    });
  }

  async stop(): Promise<void> {
    const { server } = this;
    this.server = undefined;
    if (server?.kill('SIGKILL')) await once(server, 'exit');
  }

  /** The full keys of the bucket's objects, in order. */
  async list(): Promise<string[]> {
    const keys: string[] = [];
    for (;;) {
      const after = encodeURIComponent(keys.at(-1) ?? '');
      const page = await this.call(`?list-type=2&start-after=${after}`);
      keys.push(...[...page.matchAll(/<Key>([^<]+)<\/Key>/g)].map(([, key]) => key));
      if (!page.includes('<IsTruncated>true<')) return keys;
    }
  }

  /** Saves an object as a file, and returns its path. */
  async download(key: string): Promise<string> {
    const file = join(scratchFolder('object'), key.split('/').at(-1));
    await this.call(`/${key}`, '--output', file);
    return file;
  }

  async read(key: string): Promise<Buffer> {
    return readFileSync(await this.download(key));
  }

  /** A key may contain a range such as `[1-9]`, which curl expands into several keys. */
  async write(key: string, content: string | Buffer): Promise<void> {
    const file = join(scratchFolder('object'), 'content');
    writeFileSync(file, content);
    await this.call(`/${key}`, '--upload-file', file);
  }

  async remove(key: string): Promise<void> {
    await this.call(`/${key}`, '--request', 'DELETE');
  }

  private async tryOut(): Promise<void> {
    await this.call('', '--head').catch(() => this.call('', '--request', 'PUT'));
    // SeaweedFS stores small objects with the metadata, so only a large one tests a volume write.
    await this.write('trial', randomBytes(1 << 20));
    await this.remove('trial');
  }

  private call(path: string, ...options: string[]): Promise<string> {
    return run([
      ...['curl', '-sS', '--fail-with-body', '--noproxy', '*', '--max-time', '120'],
      ...['--aws-sigv4', 'aws:amz:us-east-1:s3', '--user', this.login],
      ...['--header', 'x-amz-content-sha256: UNSIGNED-PAYLOAD'],
      ...options,
      `${this.settings.endpoint}/${BUCKET}${path}`,
    ]);
  }

  private arguments(): string[] {
    const [accessKey, secretKey] = this.login.split(':');
    const actions = ['Admin', 'Read', 'List', 'Write'];
    const identities = [{ name: 'lab', credentials: [{ accessKey, secretKey }], actions }];
    const config = join(this.folder, 's3.json');
    writeFileSync(config, JSON.stringify({ identities }));
    return [
      ...['-logtostderr', 'server', `-dir=${this.folder}`, '-ip=127.0.0.1'],
      ...[
        '-master.telemetry=false',
        '-master.electionTimeout=1s',
        '-master.volumeSizeLimitMB=1024',
      ],
      ...['-volume.port=9340', '-volume.max=32', '-volume.minFreeSpace=100MiB'],
      ...['-filer.localSocket=/run/seaweedfs-filer.sock', '-s3.localSocket=/run/seaweedfs-s3.sock'],
      ...['-s3', `-s3.config=${config}`, `-s3.ip.bind=${GATEWAY}`, `-s3.port=${PORT}`],
      '-s3.port.iceberg=0',
    ];
  }
}
