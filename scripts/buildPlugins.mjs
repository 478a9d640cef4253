import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';

/** The YAML service imports Prettier for its formatter, which is not used. */
export const withoutPrettier = {
  name: 'without-prettier',
  setup(plugin) {
    plugin.onResolve({ filter: /^prettier(\/|$)/ }, ({ path }) => ({
      path,
      namespace: 'left-out',
    }));
    plugin.onLoad({ filter: /./, namespace: 'left-out' }, () => ({
      contents: 'module.exports = {};',
    }));
  },
};

/** zod's `z` includes its messages in every language, and esbuild cannot tree-shake them. */
export const englishZod = {
  name: 'english-zod',
  setup(plugin) {
    plugin.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

const COMMANDS = resolve('src/extension/commands');

/** Lists every export by name, so that a name that two commands export fails the build. */
async function allCommands() {
  const files = await readdir(COMMANDS);
  const { metafile } = await build({
    entryPoints: files.filter((file) => file.endsWith('.ts')).map((file) => join(COMMANDS, file)),
    outdir: 'dist',
    format: 'esm',
    metafile: true,
    write: false,
  });
  const lines = Object.values(metafile.outputs).map(({ entryPoint, exports }) => {
    return `export { ${exports.join(', ')} } from './${basename(entryPoint)}';`;
  });
  return { contents: lines.join('\n'), resolveDir: COMMANDS };
}

/** Bundles all commands together. Separate chunks would split shared code into a hundred files. */
export const commandsTogether = {
  name: 'commands-together',
  setup(plugin) {
    plugin.onResolve({ filter: /^\.\/\w+$/ }, ({ kind, importer }) => {
      if (kind !== 'dynamic-import' || dirname(importer) !== COMMANDS) return undefined;
      return { path: 'commands', namespace: 'together' };
    });
    plugin.onLoad({ filter: /./, namespace: 'together' }, allCommands);
  },
};
