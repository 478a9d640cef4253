import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { split } from 'shlex';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { createProgram } from '../../../src/cli/program';
import { parseSpec } from '../../../src/distributions/parseSpec';

const PAGES = [
  'README.md',
  ...['docs', 'media', 'media/walkthrough'].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => name.endsWith('.md'))
      .map((name) => `${folder}/${name}`),
  ),
].map((page) => ({ page, text: readFileSync(page, 'utf8') }));

const FENCED = /^( *)```(\w*)\n(.*?)^\1```/gms;

function placeOf({ page, text }, index) {
  return `${page}:${text.slice(0, index).split('\n').length}`;
}

/** A page's fenced blocks, including those that are indented in a list. */
function blocksOf({ page, text }) {
  return [...text.matchAll(FENCED)].map(({ 1: indent, 2: language, 3: code, index }) => ({
    where: placeOf({ page, text }, index),
    language,
    code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
    text,
  }));
}

/** Not a Kubernetes object or a workflow, and not just a comment. */
function isSpec(values) {
  return values !== null && !values.kind && !values.jobs;
}

const SPECS = PAGES.flatMap(blocksOf)
  .filter(({ language, code }) => /^ya?ml$/.test(language) || /^apiVersion: slipway/m.test(code))
  .map(({ code, ...block }) => ({ ...block, yaml: code }))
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

function errorsIn(yaml, text) {
  const { problems } = parseSpec(wholeSpec(yaml), originOn(text));
  return problems.filter(({ severity }) => severity === 'error');
}

describe('specs', () => {
  it("finds the README's spec", () => {
    expect(SPECS[0].where).toMatch(/^README/);
  });

  it.each(SPECS)('shows a valid spec at $where', ({ yaml, text }) => {
    expect(errorsIn(yaml, text)).toEqual([]);
  });

  it.each([
    'apiVersion: slipway/v1\nname: docs\n',
    'worker: { general: { count: 1 } }',
    'workers: { general: { count: many } }',
  ])('would refuse %j', (yaml) => {
    expect(errorsIn(yaml, '')).not.toEqual([]);
  });
});

/** From `slipway` as a command of a shell or a workflow, up to a pipe, a redirection or a comment. */
const INVOCATION =
  /(?:^|run:|[$|;&(]) *(?:\w+=\S* +)*slipway ((?:'[^']*'|"[^"]*"|(?!\d>)[^'"|;&<>#)\n])*)/gm;

function invocationsIn(code) {
  return [...code.replaceAll('\\\n', ' ').matchAll(INVOCATION)].map(([, line]) => line.trim());
}

const COMMAND_NAMES = createProgram().commands.map((command) => command.name());

/** Prose and tables may leave out `slipway`, as in `plan --exit-code` or `status SPEC`. */
function isBareCommand(span) {
  return COMMAND_NAMES.includes(span.split(' ')[0]) && / (\[?--\w|SPEC\b)/.test(span);
}

/** Each optional part of a synopsis is tried alone, since some of them exclude each other. */
function usesOf(synopsis) {
  const optional = /\[([^\]]*)\]/g;
  const text = synopsis.replace(/\\\|\w+/g, '').replace(/ [NX]\b/g, ' 1');
  const choices = [undefined, ...(text.match(optional) ?? [])];
  return choices.map((choice) =>
    text.replace(optional, (part, inner) => (part === choice ? inner : '')),
  );
}

function commandLinesOf({ page, text }) {
  const inBlocks = blocksOf({ page, text })
    .filter(({ language }) => language !== 'text')
    .flatMap(({ where, code }) => invocationsIn(code).map((line) => ({ where, line })));
  const prose = text.replace(FENCED, (block) => block.replace(/./g, ' '));
  const inProse = [...prose.matchAll(/`([^`]+)`/g)].flatMap(({ 1: code, index }) => {
    const span = code.replace(/\s+/g, ' ');
    return usesOf(isBareCommand(span) ? `slipway ${span}` : span)
      .flatMap(invocationsIn)
      .map((line) => ({ where: placeOf({ page, text }, index), line, isMention: true }));
  });
  return [...inBlocks, ...inProse];
}

function silence(command) {
  command.configureOutput({ writeOut: () => {}, writeErr: () => {} });
  command.commands.forEach(silence);
}

/** A sentence may name a command or a flag without all that it needs. */
const INCOMPLETE = [
  'commander.help',
  'commander.missingArgument',
  'commander.missingMandatoryOptionValue',
  'commander.optionMissingArgument',
];

/** What the command line's own parser says against a line. The command never starts. */
function refusalOf({ line, isMention }) {
  const accepted = new Error('The command was about to start.');
  const program = createProgram().hook('preAction', () => {
    throw accepted;
  });
  silence(program);
  try {
    program.parse(split(line), { from: 'user' });
  } catch (error) {
    if (error === accepted || error.exitCode === 0) return undefined;
    return isMention && INCOMPLETE.includes(error.code) ? undefined : error.message;
  }
  return 'no command handles it';
}

function refusalsOn(page) {
  return commandLinesOf(page).flatMap((use) => {
    const refusal = refusalOf(use);
    return refusal ? `${use.where}: slipway ${use.line}: ${refusal}` : [];
  });
}

describe('command lines', () => {
  const block = (code, language = 'sh') => `\`\`\`${language}\n${code}\n\`\`\`\n`;

  it.each(PAGES)('shows only command lines that parse in $page', (page) => {
    expect(refusalsOn(page)).toEqual([]);
  });

  it.each([
    [block('slipway aply a.yaml'), /unknown command/],
    [block('slipway apply # a.yaml'), /missing required argument/],
    [block('slipway apply a.yaml \\\n  --force'), /unknown option/],
    [block('cat a | A=b slipway status a.yaml b 2>&1'), /too many arguments/],
    [block('run: slipway plan "$SPEC" --yes | tee log', 'yaml'), /unknown option/],
    [block('slipway demo serve --pve 7').replace(/^/gm, '   '), /Allowed choices/],
    ['Run `slipway host\nevacuate`.', /unknown command/],
    ['Run `certs --rotate`.', /unknown option/],
    ['| `backup SPEC [--list] [--to FILE]` |', /unknown option '--to'/],
  ])('would refuse %j', (text, refusal) => {
    expect(refusalsOn({ page: 'page.md', text })).toEqual([expect.stringMatching(refusal)]);
  });
});

it('lists every page once in the index', () => {
  const links = readFileSync('docs/README.md', 'utf8').matchAll(/\]\(([\w/-]+\.md)[#)]/g);
  const pages = readdirSync('docs', { recursive: true })
    .filter((name) => name.endsWith('.md') && name !== 'README.md')
    .map((name) => name.replaceAll('\\', '/'));
  expect([...links].map(([, name]) => name).sort()).toEqual(pages.sort());
});

it('creates the same token in the tutorial as in the guide to connecting', () => {
  const [tutorial, guide] = ['docs/tutorial.md', 'docs/connecting.md'].map((name) =>
    blocksOf(PAGES.find(({ page }) => page === name)).find(({ code }) => code.startsWith('pveum')),
  );
  expect(tutorial.code).toBe(guide.code);
});

const LINK = /(?:\]\(|<img src=")(?!\w+:)([^)"#]*)(?:#([^)]+))?[)"]/g;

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
    [...text.matchAll(LINK)].flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      const isSound = existsSync(file) && (!anchor || anchorsOf(file).includes(anchor));
      return isSound ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
