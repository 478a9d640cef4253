/** The add-ons that a spec lists, in the order in which they are installed. */
import type { Download } from '../machines/system';
import { beforeCilium, orderAddons } from '../spec/addonOrder';
import type { Chart, Manifest, Ordering, ReleaseSettings } from '../spec/addons';
import type { ClusterSpec, Problem, SpecPath } from '../spec/model';
import { error, warning } from '../spec/problems';
import { isCancellation, SlipwayError } from '../support/errors';
import { byRank, type Addon } from './addon';
import { readChart } from './chart';
import { CSI_ADDON, csiPlugin } from './csi/plugin';
import {
  encryptedManifest,
  isUrl,
  manifestName,
  parseDownloaded,
  readLocalManifest,
  userManifest,
} from './manifest';
import { metallb } from './metallb';
import { userSecret } from './secret';
import { readValuesFile } from './values';
import { checkBuiltInValues } from './valuesChecks';

export interface AddonSources {
  specFolder: string;
  /** Without it, manifests at URLs are left out. */
  download?: Download;
}

export interface SpecAddons {
  addons: Addon[];
  problems: Problem[];
}

export function inWords(fault: unknown): string {
  if (isCancellation(fault) || !(fault instanceof SlipwayError)) throw fault;
  return [fault.message, fault.hint].filter(Boolean).join(' ');
}

export function isWithinEntry(place: SpecPath, { path }: Pick<Addon, 'path'>): boolean {
  return path?.every((key, index) => place[index] === key) ?? false;
}

/** Whether the path is inside an entry with `once: true`. */
export function isOfOnceEntry({ addons }: ClusterSpec, place: SpecPath): boolean {
  const entries: [SpecPath, Ordering][] = releasesOf(addons);
  for (const [key, secret] of Object.entries(addons.secrets))
    entries.push([['addons', 'secrets', key], secret]);
  for (const [index, manifest] of addons.manifests.entries())
    entries.push([['addons', 'manifests', index], manifest]);
  return entries.some(([path, { once }]) => once && isWithinEntry(place, { path }));
}

/** An entry with `once` is kept even if its files are unreadable: it may have been handed over. */
async function orProblem(
  entry: Pick<Addon, 'name' | 'path' | 'once'>,
  place: SpecPath,
  read: () => Promise<Addon>,
): Promise<SpecAddons> {
  try {
    return { addons: [await read()], problems: [] };
  } catch (fault) {
    const message = inWords(fault);
    const unread: Addon = {
      ...entry,
      summary: 'Its files cannot be read',
      digest: '',
      phase: 'workload',
      tools: [],
      install: () => Promise.reject(new SlipwayError(message)),
    };
    return { addons: entry.once ? [unread] : [], problems: [error(place, message)] };
  }
}

function refused(problem: Problem): SpecAddons {
  return { addons: [], problems: [problem] };
}

/** Finds charts whose release name clashes with a release that Slipway installs itself. */
export function checkReleaseNames({ addons, network }: ClusterSpec): Problem[] {
  const clash = (name: string, key: string, remedy: string): Problem[] => {
    if (!Object.hasOwn(addons.charts, name)) return [];
    const message = `${key} already installs a release named ${name}. Remove this chart, or ${remedy}.`;
    return [{ ...error(['addons', 'charts', name], message), onKey: true }];
  };
  return [
    ...(addons.metallb ? clash('metallb', 'addons.metallb', 'remove addons.metallb') : []),
    ...(network.cni === 'cilium' ? clash('cilium', 'network.cni', 'set "cni: none"') : []),
  ];
}

/** A copy of the spec in which each plain file of `valuesFiles` has its content. */
export async function withValuesFiles(
  written: ClusterSpec,
  specFolder: string,
): Promise<{ spec: ClusterSpec; problems: Problem[] }> {
  const addons = structuredClone(written.addons);
  const problems: Problem[] = [];
  for (const [path, { valuesFiles }] of releasesOf(addons)) {
    for (const [index, file] of valuesFiles.entries()) {
      try {
        valuesFiles[index] = await readValuesFile(file, specFolder);
      } catch (fault) {
        problems.push(error([...path, 'valuesFiles', index], inWords(fault)));
      }
    }
  }
  return { spec: { ...written, addons }, problems };
}

export function releasesOf(addons: ClusterSpec['addons']): [SpecPath, ReleaseSettings][] {
  const releases: [SpecPath, ReleaseSettings][] = [];
  for (const key of ['cilium', 'proxmoxCsi', 'metallb'] as const)
    if (addons[key]) releases.push([['addons', key], addons[key]]);
  for (const [name, chart] of Object.entries(addons.charts))
    releases.push([['addons', 'charts', name], chart]);
  return releases;
}

async function chartEntry(
  spec: ClusterSpec,
  [name, chart]: [string, Chart],
  { specFolder }: AddonSources,
): Promise<SpecAddons> {
  const clash = checkReleaseNames(spec).find(({ path }) => path.at(-1) === name);
  if (clash) return refused(clash);
  const entry = { name: `chart-${name}`, path: ['addons', 'charts', name], once: chart.once };
  return orProblem(entry, [...entry.path, 'chart'], () => readChart(name, chart, specFolder));
}

async function manifestEntry(
  all: Manifest[],
  entry: Manifest,
  index: number,
  { specFolder, download }: AddonSources,
): Promise<SpecAddons> {
  const path = ['addons', 'manifests', index];
  const { location } = entry;
  if (all.slice(0, index).map(manifestName).includes(manifestName(entry))) {
    return refused(warning(path, `${location} is listed twice, and is applied once. Remove one.`));
  }
  const reading = (read: () => Promise<Addon>): Promise<SpecAddons> =>
    orProblem({ name: manifestName(entry), path, once: entry.once }, path, read);
  if (entry.isEncrypted) return reading(() => encryptedManifest(entry, path, specFolder));
  if (!isUrl(location)) {
    const read = async (): Promise<Addon> =>
      userManifest(entry, path, await readLocalManifest(location, specFolder));
    return reading(read);
  }
  if (!download) return { addons: [], problems: [] };
  let text: string;
  try {
    text = await download(location);
  } catch (fault) {
    // The manifest may be installed already, so a server that is down must not block other changes.
    let served: Promise<string> | undefined;
    const later = userManifest(entry, path, async () =>
      parseDownloaded(await (served ??= download(location)), location),
    );
    return { addons: [later], problems: [warning(path, inWords(fault))] };
  }
  return reading(async () => userManifest(entry, path, parseDownloaded(text, location)));
}

/** The add-ons that the spec cannot refer to, such as Flannel, stay first. */
function inOrder(spec: ClusterSpec, addons: Addon[]): Addon[] {
  const { entries } = orderAddons(spec);
  const early = beforeCilium(entries).length;
  const paths = entries.map(({ path }) => path.join());
  const ranked = addons.map((addon): Addon => {
    const rank = paths.indexOf(addon.path?.join() ?? '');
    if (rank <= 0) return addon;
    return { ...addon, rank, phase: rank < early ? 'network' : addon.phase };
  });
  return ranked.sort(byRank);
}

/** `builtIn` returns the distribution's own add-ons. */
export async function allAddons(
  written: ClusterSpec,
  builtIn: (spec: ClusterSpec) => Addon[],
  sources: AddonSources,
): Promise<SpecAddons> {
  const { spec, problems } = await withValuesFiles(written, sources.specFolder);
  const { secrets, charts, manifests } = spec.addons;
  const entries = await Promise.all([
    ...Object.entries(charts).map((entry) => chartEntry(spec, entry, sources)),
    ...manifests.map((entry, index) => manifestEntry(manifests, entry, index, sources)),
  ]);
  const addons = [
    ...builtIn(spec),
    ...(spec.addons.proxmoxCsi ? [csiPlugin(spec)] : []),
    ...(spec.addons.metallb ? [metallb(spec.addons.metallb.addresses, spec.addons.metallb)] : []),
    ...Object.entries(secrets).map(([key, secret]) => userSecret(key, secret)),
    ...entries.flatMap((entry) => entry.addons),
  ];
  problems.push(...checkBuiltInValues(spec), ...entries.flatMap((entry) => entry.problems));
  const errors = problems.filter(({ severity }) => severity === 'error');
  const withFaults = addons.map((addon): Addon => {
    const found = errors.find(({ path }) => isWithinEntry(path, addon));
    return found ? { ...addon, fault: found.message } : addon;
  });
  return { addons: inOrder(spec, withFaults), problems };
}

/** The names that records and inventories use. No file is read. */
export function addonNames({ addons, network }: ClusterSpec): string[] {
  return [
    ...(network.cni === 'cilium' ? ['cilium'] : []),
    ...(addons.proxmoxCsi ? [CSI_ADDON] : []),
    ...(addons.metallb ? ['metallb'] : []),
    ...Object.keys(addons.secrets).map((key) => `secret-${key}`),
    ...Object.keys(addons.charts).map((name) => `chart-${name}`),
    ...addons.manifests.map(manifestName),
  ];
}

/** Turns an error into a warning, for when it is unknown whether the cluster has the add-on. */
export function unlessHandedOver(problem: Problem): Problem {
  if (problem.severity !== 'error') return problem;
  const message = `${problem.message} This matters only if the cluster does not have this add-on yet.`;
  return { ...problem, severity: 'warning', message };
}

/** Omits the distribution's own add-ons, and does not contact a cluster. */
export async function readSpecAddons(
  spec: ClusterSpec,
  sources: AddonSources,
): Promise<SpecAddons> {
  const { addons, problems } = await allAddons(spec, () => [], sources);
  // Two add-ons for one release are wrong in any cluster.
  const clashes = checkReleaseNames(spec).map(({ message }) => message);
  const mayPass = ({ path, message }: Problem): boolean =>
    isOfOnceEntry(spec, path) && !clashes.includes(message);
  return { addons, problems: problems.map((one) => (mayPass(one) ? unlessHandedOver(one) : one)) };
}
