import { execFile } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, test, vi } from 'vitest';
import { formatBytes, GIB, MIB } from '../../src/support/format';
import { ageKey } from '../../test/support/archives';
import { runCli } from '../../test/support/cli';
import { example, exampleText, startWorld } from '../../test/support/world';
import { IS_TRIAL, record, seconds, type Line } from '../harness/results';
import { peakBytesIn, TELL_PEAK } from '../harness/site';

const MB = 1e6;
const SNAPSHOT_BYTES = IS_TRIAL ? 64 * MIB : 2 * GIB;
const PIECE_BYTES = 32 * 1024;
const sent = createHash('sha256');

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

// A scripted guest holds a command's output in memory, so this one command is answered here.
vi.mock('../../src/simulator/guests/scripted/sshSession', async (original) => {
  const { serveSession } = await original();
  return {
    serveSession(session, ...rest) {
      serveSession(session, ...rest);
      const [usual] = session.listeners('exec');
      session.removeAllListeners('exec').on('exec', async (accept, reject, request) => {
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
  await world.apply(example('kubeadm-minimal', changes));
  const specFile = join(world.folder, 'bench.slipway.yaml');
  writeFileSync(specFile, exampleText('kubeadm-minimal', changes));
  const env = { ...world.env, ...TELL_PEAK };

  let started = performance.now();
  const saved = await runCli(['backup', specFile, '--json'], env);
  expect(saved.status, saved.stderr).toBe(0);
  expect(saved.json().sizeBytes).toBeGreaterThan(SNAPSHOT_BYTES);
  const writing = lineOf('Backing up', started, saved.stderr);

  const outfile = join(world.folder, 'readBackup.cjs');
  await build({
    entryPoints: ['bench/harness/readBackup.ts'],
    outfile,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['cpu-features', '*.node'],
  });
  started = performance.now();
  const reading = promisify(execFile)(process.execPath, [outfile, specFile, key.file], { env });
  const [{ stdout, stderr }] = await Promise.all([
    reading,
    pipeline(createReadStream(saved.json().file), reading.child.stdin),
  ]);
  expect(stdout.trim()).toBe(sent.digest('hex'));
  record('backup', writing, lineOf('Checking, staging and reading', started, stderr));
});
