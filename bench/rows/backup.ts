import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { expect, test, vi } from 'vitest';
import { SNAPSHOT_FILE } from '../../src/machines/restoreFiles';
import { etcdSnapshot } from '../../src/simulator/guests/scripted/nodes/clusterData';
import { formatBytes, GIB, MIB } from '../../src/support/format';
import { ageKey } from '../../test/support/archives';
import { runCli, startCli } from '../../test/support/cli';
import { example, exampleText, startWorld } from '../../test/support/world';
import { IS_TRIAL, record, seconds, type Line } from '../harness/results';
import { peakBytesIn, TELL_PEAK } from '../harness/site';

const MB = 1e6;
const SNAPSHOT_BYTES = IS_TRIAL ? 64 * MIB : 2 * GIB;
const PIECE_BYTES = 32 * 1024;
const CONTROL_PLANE = 'plain-cp-1';
const [sent, received] = [createHash('sha256'), createHash('sha256')];
/** The scripted guest restores this in place of the random data. */
let small: Buffer;
let guestFiles;

/** What etcd's gateway sends. Random data is the worst case, since gzip cannot shrink it. */
function* gatewayLines(): Generator<string> {
  const lineOf = (piece: Buffer): string => {
    sent.update(piece);
    return `{"result":{"blob":"${piece.toString('base64')}"}}\n`;
  };
  for (let size = 0; size < SNAPSHOT_BYTES; size += PIECE_BYTES) {
    yield lineOf(randomBytes(PIECE_BYTES));
  }
  yield lineOf(sent.copy().digest());
}

// A scripted guest holds a command's input and output in memory, so the commands with the snapshot are answered here.
vi.mock('../../src/simulator/guests/scripted/sshSession', async (original) => {
  const { serveSession } = await original();
  return {
    serveSession(session, ...rest) {
      serveSession(session, ...rest);
      const [usual] = session.listeners('exec');
      session.removeAllListeners('exec').on('exec', async (accept, reject, request) => {
        if (request.command.endsWith(`/dev/stdin ${SNAPSHOT_FILE}`)) {
          const channel = accept().on('data', (bytes) => received.update(bytes));
          await once(channel, 'end');
          guestFiles().put(SNAPSHOT_FILE, small);
          channel.exit(0);
          return channel.end();
        }
        if (!request.command.includes('maintenance/snapshot'))
          return usual(accept, reject, request);
        const channel = accept().resume();
        await pipeline(gatewayLines(), channel, { end: false });
        await new Promise((resolve) => channel.write('\n', resolve));
        channel.exit(0);
        channel.end();
      });
    },
  };
});

function lineOf(work: string, started: number, stderr: string): Line {
  const peakBytes = peakBytesIn(stderr);
  return {
    work: `${work} a snapshot of ${formatBytes(SNAPSHOT_BYTES)}, encrypted`,
    measured: `${seconds(performance.now() - started)}; at most ${Math.round(peakBytes / MB)} MB resident`,
    target: 'Under 300 MB',
    isMet: peakBytes < 300 * MB,
  };
}

test('backup', async () => {
  const world = await startWorld();
  const key = await ageKey();
  const alone = { api: undefined, controlPlane: { count: 1 }, workers: undefined };
  const changes = { ...alone, backup: { encryptTo: [key.recipient] } };
  const spec = example('kubeadm-minimal', changes);
  await world.apply(spec);
  const specFile = join(world.folder, 'bench.slipway.yaml');
  writeFileSync(specFile, exampleText('kubeadm-minimal', changes));
  const env = { ...world.env, ...TELL_PEAK };

  let started = performance.now();
  const saved = await runCli(['backup', specFile, '--json'], env);
  expect(saved.status, saved.stderr).toBe(0);
  expect(saved.json().sizeBytes).toBeGreaterThan(SNAPSHOT_BYTES);
  const writing = lineOf('Backing up', started, saved.stderr);

  small = etcdSnapshot(world.guests.guest(CONTROL_PLANE).membership.cluster);
  guestFiles = () => world.guests.guest(CONTROL_PLANE).files;
  await world.destroy(spec);
  started = performance.now();
  const restoring = startCli(
    ['restore', specFile, '-', '--identity', key.file, '--yes'],
    env,
    'pipe',
  );
  const [stderr, [status]] = await Promise.all([
    text(restoring.stderr),
    once(restoring, 'close'),
    text(restoring.stdout),
    pipeline(createReadStream(saved.json().file), restoring.stdin),
  ]);
  expect(status, stderr).toBe(0);
  expect(received.digest('hex')).toBe(sent.digest('hex'));
  record('backup', writing, lineOf('Restoring', started, stderr));
});
