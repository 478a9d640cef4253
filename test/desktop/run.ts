// Usage: run.ts [VERSION...]. Downloads each VS Code into .vscode-test, and runs the suite in it.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runTests } from '@vscode/test-electron';
import { minVersion } from 'semver';
import { engines } from '../../package.json';
import { describeError } from '../../src/support/errors';
import { buildSuite, EXTENSIONS } from './build';

async function runIn(version: string, extensionTestsPath: string): Promise<void> {
  // A profile of its own, since an old VS Code must not read what a newer one stored.
  const scratch = await mkdtemp(join(tmpdir(), 'slipway-'));
  const folder = join(scratch, 'clusters');
  await mkdir(folder);
  try {
    await runTests({
      version,
      extensionDevelopmentPath: EXTENSIONS,
      extensionTestsPath,
      launchArgs: [
        folder,
        `--user-data-dir=${join(scratch, 'data')}`,
        `--extensions-dir=${join(scratch, 'extensions')}`,
        '--disable-telemetry',
      ],
      extensionTestsEnv: {
        KUBECONFIG: join(scratch, 'kubeconfig'),
        SLIPWAY_HOME: join(scratch, 'slipway'),
        // A process that VS Code started has this, and it would make VS Code run as Node.
        ELECTRON_RUN_AS_NODE: undefined,
      },
    });
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function main(): Promise<void> {
  const given = process.argv.slice(2);
  const versions = given.length > 0 ? given : [minVersion(engines.vscode).version, 'stable'];
  const suite = await buildSuite();
  for (const version of versions) {
    await runIn(version, suite).catch((error) => {
      console.error(`VS Code ${version}: ${describeError(error)}`);
      process.exitCode = 1;
    });
  }
}

void main();
