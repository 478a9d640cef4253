import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { build } from 'esbuild';
import ts from 'typescript';
import { expect, it } from 'vitest';
import { descriptors } from '../../../src/distributions/descriptors';
import { distributions } from '../../../src/distributions/registry';

const NAMES = descriptors.map(({ name }) => name);
const EXEMPT = [
  'src/simulator/',
  'src/distributions/descriptors.ts',
  'src/distributions/registry.ts',
  ...NAMES.map((name) => `src/distributions/${name}/`),
];

/** The description of a spec key or a command, a hint, a title, or the name of an example. */
function isHelp({ parent, text }) {
  if (text.endsWith('.slipway.yaml')) return true;
  if (!text.includes(' ')) return false;
  if (ts.isPropertyAssignment(parent)) return /^(hint|title)$/.test(parent.name.getText());
  return (
    ts.isCallExpression(parent) &&
    /(^optional|^required|\.description)$/.test(parent.expression.getText())
  );
}

function namesIn(source) {
  const found = [];
  function visit(node) {
    if (ts.isIdentifier(node) || ts.isLiteralExpression(node) || ts.isTemplateLiteralToken(node)) {
      // Split at humps, so that "dataLoss" is not taken for Talos.
      const words = node.text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
      if (NAMES.some((name) => words.includes(name)) && !isHelp(node)) found.push(node.text);
    }
    ts.forEachChild(node, visit);
  }
  visit(ts.createSourceFile('file.ts', source, ts.ScriptTarget.Latest, true));
  return found;
}

it('finds a name in code, and not in a comment or in help', () => {
  const source = `// Talos
    const dataLoss = isOkd ? 'k3s' : \`\${a} kubeadm\`;
    optional(flag, 'Only for OKD.');`;
  expect(namesIn(source)).toEqual(['isOkd', 'k3s', ' kubeadm']);
});

it('names no distribution outside its folder and the registry', () => {
  const files = ['src', 'webview']
    .flatMap((root) => readdirSync(root, { recursive: true }).map((file) => join(root, file)))
    .map((file) => file.replaceAll(sep, '/'))
    .filter((file) => file.endsWith('.ts') && !EXEMPT.some((start) => file.startsWith(start)));
  expect(files.length).toBeGreaterThan(300);
  const leaks = files.flatMap((file) =>
    namesIn(readFileSync(file, 'utf8')).map((text) => `${file}: ${text}`),
  );
  expect(leaks).toEqual([]);
});

it('registers the descriptor and the driver of every folder', () => {
  const folders = readdirSync('src/distributions', { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name);
  expect(NAMES.toSorted()).toEqual(folders.toSorted());
  expect(distributions.map(({ name }) => name)).toEqual(NAMES);
});

it('checks a spec without loading a driver, or anything that does I/O', async () => {
  const { metafile } = await build({
    entryPoints: ['src/distributions/parseSpec.ts'],
    bundle: true,
    platform: 'node',
    packages: 'external',
    metafile: true,
    write: false,
  });
  const loaded = Object.values(metafile.inputs).flatMap(({ imports }) => imports);
  const paths = loaded.map(({ path }) => path);
  expect(paths).toContain('src/distributions/talos/descriptor.ts');
  const heavy = /driver\.ts$|^src\/(net|tools|proxmox|kubernetes)\/|^node:(fs|child_process|net)/;
  expect(paths.filter((path) => heavy.test(path))).toEqual([]);
});
