/** The files that an install reads from an upstream apt archive. Its signed index is unchanged. */
import { ARCHITECTURES, type Needs } from '../../machines/needs';
import type { AptRepository } from '../../machines/preparation';
import type { Architecture, Checksum } from '../../spec/model';
import { minorOf } from '../../spec/versions';
import { SlipwayError } from '../../support/errors';
import { compareDebianVersions } from './debianVersions';

/** One paragraph of an index, keyed by field name. */
type Stanza = Partial<Record<string, string>>;

interface Layout {
  /** The base URL of the packages' file names. */
  root: string;
  /** The folder of InRelease. */
  suite: string;
  /** Relative to `suite`. */
  index: string;
}

/** If the archive has a folder for each OS, this uses the folder for the default image's OS. */
function layoutOf({ url, isFlat }: AptRepository, arch: Architecture): Layout {
  if (isFlat) return { root: url, suite: url, index: 'Packages' };
  const root = `${url}debian/`;
  return { root, suite: `${root}dists/trixie/`, index: `stable/binary-${arch}/Packages` };
}

function sha256(value: string): Checksum {
  return { algorithm: 'sha256', value };
}

function parseIndex(text: string): Stanza[] {
  return text.split(/\n{2,}/).map((paragraph) => {
    const fields = [...paragraph.matchAll(/^([\w-]+): *(.*)$/gm)];
    return Object.fromEntries(fields.map(([, name = '', value]) => [name, value]));
  });
}

/** apt prefers a compressed index, so the mirror needs every variant that InRelease lists. */
async function readIndex({ suite, index }: Layout, needs: Needs): Promise<Stanza[]> {
  const url = `${suite}InRelease`;
  const release = (await needs.read({ url, purpose: 'signed index of packages' })).toString();
  const listed = [...release.matchAll(/^ ([\da-f]{64}) +\d+ (\S+)$/gm)];
  let text: string | undefined;
  for (const [, value = '', name = ''] of listed) {
    if (name.replace(/\.(gz|xz|bz2|zst)$/, '') !== index) continue;
    const file = { url: suite + name, purpose: 'index of packages', checksum: sha256(value) };
    const content = await needs.read(file);
    if (name === index) text = content.toString();
  }
  if (text === undefined) throw new SlipwayError(`${url} does not list ${index}.`);
  return parseIndex(text);
}

async function addKeys({ keyUrl, newestKey }: AptRepository, needs: Needs): Promise<void> {
  const purpose = 'key of an archive';
  await needs.read({ url: keyUrl, purpose });
  if (!newestKey) return;
  const minor = minorOf((await needs.lookUp(newestKey.releaseUrl)).trim());
  await needs.read({ url: newestKey.url.replace('MINOR', minor), purpose });
}

/**
 * `wanted` is `name` or `name=version`, and the version may end in `*`. Returns undefined if this
 * archive has no package of that name.
 */
function choose(wanted: string, stanzas: Stanza[], root: string): Stanza | undefined {
  const [name = '', version = '*'] = wanted.split('=');
  const named = stanzas.filter((stanza) => stanza.Package === name.replace(/:.*/, ''));
  if (named.length === 0) return undefined;
  const fits = ({ Version = '' }: Stanza): boolean =>
    version.endsWith('*') ? Version.startsWith(version.slice(0, -1)) : Version === version;
  const newest = named
    .filter(fits)
    .sort((a, b) => compareDebianVersions(a.Version ?? '', b.Version ?? ''))
    .at(-1);
  if (newest) return newest;
  throw new SlipwayError(`${root} has no ${wanted}.`, { hint: 'Choose another version.' });
}

/** If a dependency lists alternatives, apt installs the first. */
function dependenciesOf(stanza: Stanza): string[] {
  const entries = [stanza['Pre-Depends'], stanza.Depends].flatMap(
    (field) => field?.split(',') ?? [],
  );
  return entries.flatMap((entry) => /[a-z0-9][a-z0-9+.-]+/.exec(entry)?.[0] ?? []);
}

function addPackageFile({ Package, Filename, SHA256 }: Stanza, root: string, needs: Needs): void {
  const url = Filename && URL.parse(Filename, root)?.href;
  if (!url || !url.startsWith(root) || !SHA256)
    throw new SlipwayError(
      `The index of ${root} does not list a file for ${Package} that is inside the archive and has a checksum.`,
    );
  needs.addFile({ url, purpose: 'package', checksum: sha256(SHA256) });
}

/** Adds the packages that this archive provides, with their dependencies. */
function addPackages(packages: string[], stanzas: Stanza[], root: string, needs: Needs): void {
  const queue = new Map(packages.map((wanted) => [wanted.replace(/=.*/, ''), wanted]));
  for (const wanted of queue.values()) {
    const stanza = choose(wanted, stanzas, root);
    needs.addPackage(wanted, stanza && root);
    if (!stanza) continue;
    addPackageFile(stanza, root, needs);
    for (const name of dependenciesOf(stanza)) if (!queue.has(name)) queue.set(name, name);
  }
}

/** Also adds another architecture's packages, if the folder already has some for another spec. */
export async function addAptArchive(
  repository: AptRepository,
  packages: string[],
  ownArch: Architecture,
  needs: Needs,
): Promise<void> {
  await addKeys(repository, needs);
  for (const arch of ARCHITECTURES) {
    const layout = layoutOf(repository, arch);
    const { root, suite, index } = layout;
    if (arch !== ownArch && !needs.holds(suite + index)) continue;
    const stanzas = (await readIndex(layout, needs)).filter(({ Architecture }) =>
      [arch, 'all'].includes(Architecture ?? ''),
    );
    const isHeld = ({ Architecture, Filename = '' }: Stanza): boolean =>
      Architecture === arch && needs.holds(root + Filename);
    if (arch === ownArch || !repository.isFlat || stanzas.some(isHeld))
      addPackages(packages, stanzas, root, needs);
  }
}
