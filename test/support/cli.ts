import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Starts the built CLI with this environment, and none of the developer's own settings. */
export function startCli(args, env = {}, stdin = 'ignore') {
  const { PATH, SystemRoot, SLIPWAY_PVE_SCHEMAS } = process.env;
  return spawn(process.execPath, ['dist/cli.js', ...args], {
    env: { PATH, SystemRoot, SLIPWAY_PVE_SCHEMAS, ...env },
    stdio: [stdin, 'pipe', 'pipe'],
  });
}

export async function runCli(args, env = {}, input?) {
  const child = startCli(args, env, input && 'pipe');
  // A command may exit without reading its input.
  child.stdin?.on('error', () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { status, stdout, stderr, json: () => JSON.parse(stdout) };
}

/** Runs `slipway demo serve` without delays, until the test ends. */
export async function serveDemo(...flags) {
  const server = startCli(['demo', 'serve', '--json', '--time-scale', '0', ...flags]);
  onTestFinished(() => void server.kill());
  const [line] = await once(createInterface({ input: server.stdout }), 'line');
  return { server, env: JSON.parse(line).env };
}
