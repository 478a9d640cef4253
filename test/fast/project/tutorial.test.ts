// Follows docs/tutorial.md on the demo, and compares what `slipway` prints with the page.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { join as quoteAll, split } from 'shlex';
import { expect, it, onTestFinished } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { startCli } from '../../support/cli';
import { scratchFolder } from '../../support/world';

const PAGE = readFileSync('docs/tutorial.md', 'utf8');
const SPEC_FILE = /`([\w-]+\.slipway\.yaml)`/.exec(PAGE)[1];
const BLOCKS = [...PAGE.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, code]) => ({
  language,
  code,
  lines: code.trimEnd().split('\n'),
}));

/** On the page, this line stands for lines that are left out. */
const OMITTED = '...';

const CONTROL_SEQUENCE = /(?<=\p{Cc})\[(\d*)([A-Za-z])/u;

/** Node.js clears the line, prints a question, and moves the cursor to its end. */
const QUESTION = /\[0J(\P{Cc}+)\p{Cc}\[\d+G$/u;

/** The lines that stay on a terminal. Progress moves the cursor up and draws over its old lines. */
function screenOf(output) {
  const [first, ...rest] = output.split(CONTROL_SEQUENCE);
  let screen = first;
  while (rest.length > 0) {
    const [count, command, text] = rest.splice(0, 3);
    if (command === 'A') screen = screen.replace(new RegExp(`(?:[^\n]*\n){${count}}[^\n]*$`), '');
    screen += text;
  }
  return screen
    .trimEnd()
    .split('\n')
    .map((line) => line.replace(/\p{Cc}/gu, ''));
}

/** Runs the CLI on a terminal, and answers each question as the page does. */
async function runInTerminal(args, { cwd, env }, shown) {
  const command = quoteAll([process.execPath, resolve('dist/cli.js'), ...args]);
  const child = spawn('script', ['-qec', `exec ${command}`, '/dev/null'], {
    cwd,
    env: { PATH: process.env.PATH, TERM: 'xterm', NO_COLOR: '1', ...env },
  });
  onTestFinished(() => void child.kill());
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => {
    output += chunk;
    const question = QUESTION.exec(output)?.[1];
    if (!question) return;
    // An empty answer declines a question that the page does not show.
    const answer = shown.find((line) => line.startsWith(question))?.slice(question.length);
    child.stdin.write(`${answer ?? ''}\r`);
  });
  const [status] = await once(child, 'close');
  return { status, printed: screenOf(output) };
}

/** Starts the demo without its delays, and returns the variables of its `export` lines. */
async function serveDemo(args, env) {
  const server = startCli([...args, '--time-scale', '0'], env);
  onTestFinished(() => void server.kill());
  const lines = createInterface({ input: server.stdout });
  const variables = {};
  lines.on('line', (line) => {
    const [, name, value] = /^export (\w+)=(.*)$/.exec(line);
    variables[name] = split(value)[0];
  });
  // All of the lines arrive in one write.
  await once(lines, 'line');
  return variables;
}

/** Masks the demo's port, the temporary folder and the duration of a run. */
function withoutVariations(line) {
  return line
    .replace(/127\.0\.0\.1:\d+/g, '127.0.0.1:PORT')
    .replace(/\S*\/kubeconfig\b/g, '.../kubeconfig')
    .replace(/^\d+ (s|min)( \d+ s)?$/, 'DURATION');
}

/** Leaves out of the printed lines what the page leaves out. */
function abridged(printed, shown) {
  const lines = [...printed];
  shown.forEach((line, index) => {
    if (line !== OMITTED) return;
    const next = lines.indexOf(shown[index + 1], index);
    if (next > index) lines.splice(index, next - index, OMITTED);
  });
  return lines;
}

// Only util-linux's `script` has these flags.
it.runIf(process.platform === 'linux')(
  'shows what each command prints on the demo',
  { tags: ['e2e'] },
  async () => {
    const cwd = scratchFolder();
    const home = scratchFolder();
    const env = { HOME: home, SLIPWAY_HOME: join(home, '.slipway') };
    const spec = {};
    const compared = [];

    for (const [index, { language, code, lines }] of BLOCKS.entries()) {
      if (language === 'yaml') {
        const values = parseAllDocuments(code)[0].toJS();
        // A block with a `kind` is for kubectl. Any other block replaces sections of the spec.
        if (values.kind) continue;
        writeFileSync(join(cwd, SPEC_FILE), stringify(Object.assign(spec, values)));
      }
      if (language !== 'sh') continue;
      for (const command of lines.filter((line) => line.startsWith('slipway '))) {
        const args = split(command).slice(1);
        if (args[0] === 'demo') {
          Object.assign(env, await serveDemo(args, env));
          continue;
        }
        const output = BLOCKS[index + 1];
        expect(output?.language, `the block after ${command}`).toBe('text');
        const { status, printed } = await runInTerminal(args, { cwd, env }, output.lines);
        const shown = output.lines.map(withoutVariations);
        expect.soft(abridged(printed.map(withoutVariations), shown), command).toEqual(shown);
        expect(status, command).toBe(0);
        compared.push(args[0]);
      }
    }

    expect(compared.join(' ')).toBe('--version inventory validate plan apply apply status destroy');
  },
);
