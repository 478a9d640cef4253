/** The suite of `npm run test:desktop`, for where desktop VS Code cannot be downloaded. */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { buildSuite, EXTENSIONS } from '../desktop/build';
import { startCodeServer } from './harness/codeServer';
import { test } from './harness/fixtures';

test('the extension-host suite passes', async ({ browser, onTestFinished }) => {
  const [server, suite] = await Promise.all([startCodeServer(), buildSuite()]);
  onTestFinished(() => server.stop());
  const folder = join(server.home, 'clusters');
  await mkdir(folder);
  const page = await browser.newPage();
  onTestFinished(() => page.close());

  // VS Code's web workbench reports a suite's output and result through these two functions.
  const log: string[] = [];
  let exitCode: number | undefined;
  await page.exposeFunction('codeAutomationLog', (_type, parts) => void log.push(parts.join(' ')));
  await page.exposeFunction('codeAutomationExit', (code) => void (exitCode = code));
  const remote = (path: string): string => `vscode-remote://${new URL(server.url).host}${path}`;
  const payload = JSON.stringify([
    ...EXTENSIONS.map((path) => ['extensionDevelopmentPath', remote(path)]),
    ['extensionTestsPath', remote(suite)],
  ]);
  await page.goto(`${server.url}?${new URLSearchParams({ folder, payload })}`, {
    timeout: 120_000,
  });

  await expect.poll(() => exitCode, { timeout: 170_000 }).toBeDefined();
  expect(exitCode, log.join('\n')).toBe(0);
  expect(log.filter((line) => line.includes('passed: '))).toHaveLength(5);
});
