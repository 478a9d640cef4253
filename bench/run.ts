// Usage: run.ts [--trial] [ROW...]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, loadavg, tmpdir, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { format } from 'prettier';
import { describeError, SlipwayError } from '../src/support/errors';
import { formatBytes } from '../src/support/format';
import { installTools } from '../test/editor/harness/tools';
import { buildParts } from '../test/real/lab/cache';
import { checkRequirements } from '../test/real/lab/requirements';
import { runInSandbox } from '../test/real/lab/sandbox';
import { linesOf, RESULTS } from './harness/results';

interface Stage {
  rows: string[];
  /** In rows/. */
  files: string[];
  /** The files mostly wait for the simulator's clock, so they can share the processors. */
  overlap?: boolean;
  run(command: string[]): Promise<unknown>;
}

/** Its namespaces have only loopback, and take every process with them when they end. */
async function onLoopback(command: string[]): Promise<unknown> {
  const asRoot = process.getuid?.() === 0 ? [] : ['--map-root-user'];
  const unshare = ['unshare', ...asRoot, '--net', '--pid', '--mount-proc', '--kill-child'];
  const init = ['sh', '-c', 'ip link set lo up && "$@" & wait $!', 'sh'];
  const args = ['--pdeathsig=KILL', ...unshare, ...init, ...command];
  const scratch = await mkdtemp(join(tmpdir(), 'slipway-'));
  const env = { ...process.env, TMPDIR: scratch };
  const child = spawn('setpriv', args, { env, stdio: ['ignore', 'inherit', 'inherit'] });
  return once(child, 'exit').finally(() =>
    rm(scratch, { recursive: true, force: true, maxRetries: 3 }),
  );
}

async function inLab(command: string[]): Promise<unknown> {
  await checkRequirements();
  await buildParts(['archive', 'node', 'kubernetes', 'images', 'kine', 'container']);
  return runInSandbox(command);
}

const STAGES: Stage[] = [
  {
    rows: ['apply', 'scale', 'restore', 'ansible', 'upgrade'],
    files: ['apply', 'ansible', 'upgrade'],
    overlap: true,
    run: onLoopback,
  },
  { rows: ['memory', 'plan', 'status'], files: ['memory', 'plan', 'status'], run: onLoopback },
  { rows: ['backup'], files: ['backup'], run: onLoopback },
  { rows: ['kubeadm'], files: ['kubeadm'], run: inLab },
  {
    rows: ['tree', 'diagnostics', 'activation'],
    files: ['editor'],
    run: (command) => installTools().then(() => onLoopback(command)),
  },
];
const ROWS = STAGES.flatMap((stage) => stage.rows);

async function runStage({ rows, files, overlap, run }: Stage, chosen: string[]): Promise<void> {
  const wanted = rows.filter((row) => chosen.includes(row));
  if (wanted.length === 0) return;
  await run([
    ...['vitest', 'run', '--config', 'bench/vitest.config.mts'],
    ...['--maxWorkers', String(overlap ? files.length : 1)],
    ...['--testNamePattern', `^(${wanted.join('|')})$`],
    ...files.map((file) => `bench/rows/${file}.ts`),
  ]).catch((error: unknown) => console.error(describeError(error)));
}

function describeComputer(): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${formatBytes(totalmem())}`;
  return `${hardware}, ${type()}, Node ${process.versions.node}, load ${loadavg()[0].toFixed(1)} at the start`;
}

function tableOf(rows: string[]): string {
  const cells = rows.flatMap((row) => {
    const lines = linesOf(row) ?? [{ work: 'Failed', measured: '', target: '', isMet: false }];
    return lines.map(({ work, measured, target, isMet }) => {
      return [`\`${row}\``, work, measured, target, isMet ? 'Yes' : '**No**'];
    });
  });
  const head = ['Row', 'Work', 'Measured', 'Target', 'Met'];
  return [head, head.map(() => '-'), ...cells].map((line) => `| ${line.join(' | ')} |`).join('\n');
}

async function main(): Promise<boolean> {
  const options = { trial: { type: 'boolean' } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const unknown = positionals.find((row) => !ROWS.includes(row));
  if (unknown) {
    throw new SlipwayError(`There is no row "${unknown}".`, { hint: `Use ${ROWS.join(', ')}.` });
  }
  if (process.platform !== 'linux') throw new SlipwayError('The benchmark needs Linux.');
  const rows = ROWS.filter((row) => positionals.length === 0 || positionals.includes(row));
  process.env.SLIPWAY_BENCH_TRIAL = values.trial ? '1' : '';
  // The simulator would spend the processors on checking requests against it.
  delete process.env.SLIPWAY_PVE_SCHEMAS;

  const caption = values.trial ? 'A trial, whose figures mean nothing, on' : 'Measured on';
  const computer = describeComputer();
  await rm(RESULTS, { recursive: true, force: true });
  await mkdir(RESULTS, { recursive: true });
  for (const stage of STAGES) await runStage(stage, rows);

  const page = await format(`${caption} ${computer}.\n\n${tableOf(rows)}`, { parser: 'markdown' });
  await writeFile(join(RESULTS, 'table.md'), page);
  console.log(`\n${page}\nSaved as ${join(RESULTS, 'table.md')}.`);
  return rows.every((row) => linesOf(row) !== undefined);
}

main().then(
  (isComplete) => (process.exitCode = isComplete ? 0 : 1),
  (error) => {
    console.error(describeError(error));
    process.exitCode = 1;
  },
);
