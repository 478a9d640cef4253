import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { build, transform } from 'esbuild';
import { commandsTogether, englishZod, withoutPrettier } from './buildPlugins.mjs';
import { buildWebview } from './buildWebview.mjs';

const output = { platform: 'node', target: 'node20', minify: true, keepNames: true };
const bundle = {
  ...output,
  outdir: 'dist',
  bundle: true,
  mainFields: ['module', 'main'],
  // ssh2 falls back to plain JavaScript without its native parts.
  external: ['vscode', 'cpu-features', '*.node'],
  logLevel: 'warning',
};

async function writeAsCommonJs({ path, text }) {
  const { code, map } = await transform(text, {
    ...output,
    format: 'cjs',
    sourcemap: true,
    // Only `require` finds the `vscode` module.
    supported: { 'dynamic-import': false },
  });
  await writeFile(path, `${code}//# sourceMappingURL=${basename(path)}.map\n`);
  await writeFile(`${path}.map`, map);
}

/**
 * Splits the extension's lazy imports into separate files, so that activation does not parse them.
 * The simulator is part of the same build, so that the package has their shared libraries once.
 * esbuild splits only ES modules, so a second pass converts them to CommonJS.
 */
async function buildExtensionAndSimulator() {
  const { outputFiles } = await build({
    ...bundle,
    entryPoints: { extension: 'src/extension/main.ts', simulator: 'src/simulator/main.ts' },
    format: 'esm',
    plugins: [withoutPrettier, englishZod, commandsTogether],
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    sourcemap: 'inline',
    write: false,
  });
  await rm('dist/chunks', { recursive: true, force: true });
  await mkdir('dist/chunks', { recursive: true });
  await Promise.all(outputFiles.map(writeAsCommonJs));
}

await Promise.all([
  buildExtensionAndSimulator(),
  buildWebview(),
  build({
    ...bundle,
    entryPoints: { cli: 'src/cli/main.ts' },
    format: 'cjs',
    plugins: [englishZod],
    sourcemap: true,
  }),
]);
