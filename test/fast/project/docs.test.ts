import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';

const PAGES = [
  'README.md',
  ...['docs', 'media', 'media/walkthrough'].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => name.endsWith('.md'))
      .map((name) => `${folder}/${name}`),
  ),
].map((page) => ({ page, text: readFileSync(page, 'utf8') }));

/** Not a Kubernetes object or a workflow, and not just a comment. */
function isSpec(values) {
  return values !== null && !values.kind && !values.jobs;
}

const BLOCKS = PAGES.flatMap(({ page, text }) =>
  [...text.matchAll(/^```ya?ml\n(.*?)^```/gms)].map(({ 1: yaml, index }) => ({
    where: `${page}:${text.slice(0, index).split('\n').length}`,
    yaml,
    text,
  })),
)
  .filter(({ yaml }) => isSpec(parseAllDocuments(yaml)[0]?.toJS() ?? null))
  // A base is checked through the specs that extend it.
  .filter(({ yaml, text }) => !text.includes(`\nextends: ${/^# (.+)/.exec(yaml)?.[1]}\n`));

/** A block that starts with a file's name as a comment is that file, for the specs on its page. */
function originOn(text) {
  const read = (path) => text.split(`\n# ${path.replaceAll('\\', '/')}\n`)[1].split('```')[0];
  return { path: 'docs.slipway.yaml', read, realPath: (path) => path };
}

/** A block without `apiVersion` shows a few keys, and the smallest spec gives it the others. */
function wholeSpec(yaml) {
  const part = parse(yaml);
  if (part.apiVersion || part.extends) return yaml;
  const distribution = ['kubeadm', 'talos', 'okd'].find((name) => name in part) ?? 'k3s';
  const addresses = { addresses: '192.0.2.150-192.0.2.169/24', gateway: '192.0.2.1' };
  return stringify({
    ...{ apiVersion: 'slipway/v1', name: 'docs', distribution },
    ...(part.join ? { workers: { general: { count: 1 } } } : { controlPlane: { count: 1 } }),
    ...part,
    network: part.network?.dhcp ? part.network : { ...addresses, ...part.network },
  });
}

it("finds the README's spec", () => {
  expect(BLOCKS[0].where).toMatch(/^README/);
});

it.each(BLOCKS)('shows a valid spec at $where', ({ yaml, text }) => {
  const { problems } = parseSpec(wholeSpec(yaml), originOn(text));
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
});

function anchorsOf(file) {
  const headings = readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm);
  return [...headings].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

it('links only to files and headings that exist', () => {
  const broken = PAGES.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      const isSound = existsSync(file) && (!anchor || anchorsOf(file).includes(anchor));
      return isSound ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
