/** Launcher scripts that forward each run to the simulator's process, where the stand-ins run. */
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const relayName = 'relay.cjs';

function relayScript(url: string): string {
  return `const { request } = require('node:http');
const { json, text } = require('node:stream/consumers');

async function main() {
  const [tool, ...args] = process.argv.slice(2);
  const input = process.stdin.isTTY ? '' : await text(process.stdin);
  const invocation = { args, input, env: process.env, cwd: process.cwd(), folder: __dirname };
  const sent = request(${JSON.stringify(url)}, { method: 'POST', agent: false }, async (response) => {
    const { stdout = '', stderr = '' } = await json(response);
    process.stdout.write(stdout);
    process.stderr.write(stderr);
    process.exitCode = stderr ? 1 : 0;
  });
  sent.on('error', () => {
    console.error('This ' + tool + ' belongs to a simulator that has stopped.');
    process.exitCode = 1;
  });
  sent.end(JSON.stringify({ tool, invocation }));
}

main();
`;
}

// Inside VS Code, `process.execPath` is Electron, which acts as Node.js only when told to.
function shellLauncher(tool: string, relay: string): string {
  const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
  const command = [process.execPath, relay, tool].map(quote).join(' ');
  return `#!/bin/sh\nELECTRON_RUN_AS_NODE=1 exec ${command} "$@"\n`;
}

function batchLauncher(tool: string): string {
  const node = process.execPath.replaceAll('%', '%%');
  const lines = [
    '@echo off',
    'setlocal',
    // Switches to UTF-8, because the path of Node.js may contain a non-ASCII user name.
    'chcp 65001 >nul',
    'set ELECTRON_RUN_AS_NODE=1',
    `"${node}" "%~dp0${relayName}" ${tool} %*`,
  ];
  return `${lines.join('\r\n')}\r\n`;
}

export async function writeLaunchers(folder: string, tools: string[], url: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const relay = join(folder, relayName);
  await writeFile(relay, relayScript(url), { mode: 0o600 });
  for (const tool of tools) {
    if (process.platform === 'win32')
      await writeFile(join(folder, `${tool}.cmd`), batchLauncher(tool));
    else await writeFile(join(folder, tool), shellLauncher(tool, relay), { mode: 0o700 });
  }
}
