/**
 * A `keys.tar` without its `tmp` folders. In a backup by Slipway 0.1.0, those hold the copies of
 * etcd that upgrades left, which no restore needs and memory may not fit.
 */
import { PackSync, Parser, type ReadEntry } from 'tar';

export class TrimmedKeys {
  sizeBytes = 0;
  private readonly kept: Buffer[] = [];
  private readonly pack = new PackSync({}).on('data', (bytes) => {
    this.sizeBytes += bytes.length;
    this.kept.push(bytes);
  });
  // Keys that lack a file are refused where they are used.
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
