// @module-tag e2e
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import spawn from 'cross-spawn';
import { extract } from 'tar';
import { expect, it } from 'vitest';
import { scratchFolder } from '../../support/world';

function outputOf(program, args, cwd) {
  const { status, stdout, stderr } = spawn.sync(program, args, { cwd, encoding: 'utf8' });
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

it('runs the demo from what `npm pack` holds, with no dependency', { timeout: 180_000 }, () => {
  // A copy without scripts, since npm would build dist/ again under the other tests.
  const copy = scratchFolder();
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  for (const name of ['.npmignore', 'dist', 'examples', 'schemas']) {
    cpSync(name, join(copy, name), { recursive: true });
  }
  const [{ filename }] = outputOf('npm', ['pack', '--json', '--offline'], copy);

  const installed = scratchFolder();
  extract({ file: join(copy, filename), cwd: installed, strip: 1, sync: true });
  const demo = [join(installed, manifest.bin.slipway), 'demo', '--yes', '--json'];
  expect(manifest.dependencies).toBeUndefined();
  expect(outputOf(process.execPath, demo, scratchFolder()).status.state).toBe('ready');
});
