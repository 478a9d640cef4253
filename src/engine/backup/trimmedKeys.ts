/**
 * A `keys.tar` without its `tmp` folders. In a Slipway 0.1.0 backup, they hold etcd copies left by
 * upgrades, which no restore needs and which may not fit in memory.
 */
import { PackSync, Parser, type ReadEntry } from 'tar';

export class TrimmedKeys {
  sizeBytes = 0;
  private readonly kept: Buffer[] = [];
  private readonly pack = new PackSync({}).on('data', (bytes) => {
    this.sizeBytes += bytes.length;
    this.kept.push(bytes);
  });
  // A missing key file is reported later, where the keys are used.
  private readonly parser = new Parser({
    filter: (path) => !path.includes('/tmp/'),
    onReadEntry: (entry: ReadEntry) => this.pack.add(entry),
  }).on('error', () => {});

  add(bytes: Buffer): void {
    this.parser.write(bytes);
  }

  end(): Buffer {
    this.pack.end();
    return Buffer.concat(this.kept);
  }
}
