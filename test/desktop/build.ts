import { resolve } from 'node:path';
import { build } from 'esbuild';

/** Slipway, and a stand-in for the Kubernetes extension. */
export const EXTENSIONS = [resolve('.'), resolve('test/desktop/kubernetesExtension')];

/** Resolves to the file for the extension host, which loads only CommonJS. */
export async function buildSuite(): Promise<string> {
  // A file inside Slipway's folder gets Slipway's own `vscode` module.
  const outfile = resolve('.vscode-test/suite.cjs');
  await build({
    entryPoints: ['test/desktop/suite.ts'],
    outfile,
    bundle: true,
    platform: 'node',
    external: ['vscode'],
    logLevel: 'warning',
  });
  return outfile;
}
