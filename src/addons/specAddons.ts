/** The add-ons that a spec lists, in the order in which they are installed. */
import type { Download } from '../machines/system';
import type { Chart } from '../spec/addons';
import type { ClusterSpec, Problem, SpecPath } from '../spec/model';
import { error, warning } from '../spec/problems';
import { isCancellation, SlipwayError } from '../support/errors';
import type { Addon } from './addon';
import { readChart } from './chart';
import { isUrl, manifestName, parseDownloaded, readLocalManifest, userManifest } from './manifest';
import { metallb } from './metallb';

export interface AddonSources {
  specFolder: string;
  /** Without it, manifests at URLs are left out. */
  download?: Download;
}

export interface SpecAddons {
  addons: Addon[];
  problems: Problem[];
}

function inWords(fault: unknown): string {
  if (isCancellation(fault) || !(fault instanceof SlipwayError)) throw fault;
  return [fault.message, fault.hint].filter(Boolean).join(' ');
}

async function orProblem(path: SpecPath, read: () => Promise<Addon>): Promise<SpecAddons> {
  try {
    return { addons: [await read()], problems: [] };
  } catch (fault) {
    return refused(error(path, inWords(fault)));
  }
}

function refused(problem: Problem): SpecAddons {
  return { addons: [], problems: [problem] };
}

/** Charts whose release would be one that Slipway installs itself. */
export function checkReleaseNames({ addons, network }: ClusterSpec): Problem[] {
  const clash = (name: string, key: string, remedy: string): Problem[] => {
    if (!Object.hasOwn(addons.charts, name)) return [];
    const message = `${key} already installs a release named ${name}. Remove this chart, or ${remedy}.`;
    return [{ ...error(['addons', 'charts', name], message), onKey: true }];
  };
  return [
    ...(addons.metallb ? clash('metallb', 'addons.metallb', 'remove that') : []),
    ...(network.cni === 'cilium' ? clash('cilium', 'network.cni', 'set "cni: none"') : []),
  ];
}

async function chartEntry(
  spec: ClusterSpec,
  [name, chart]: [string, Chart],
  { specFolder }: AddonSources,
): Promise<SpecAddons> {
  const clash = checkReleaseNames(spec).find(({ path }) => path.at(-1) === name);
  if (clash) return refused(clash);
  return orProblem(['addons', 'charts', name, 'chart'], () => readChart(name, chart, specFolder));
}

async function manifestEntry(
  all: string[],
  written: string,
  index: number,
  { specFolder, download }: AddonSources,
): Promise<SpecAddons> {
  const path = ['addons', 'manifests', index];
  if (all.slice(0, index).map(manifestName).includes(manifestName(written))) {
    return refused(warning(path, `${written} is listed twice, and is applied once. Remove one.`));
  }
  if (!isUrl(written)) {
    const read = async (): Promise<Addon> =>
      userManifest(written, path, await readLocalManifest(written, specFolder));
    return orProblem(path, read);
  }
  if (!download) return { addons: [], problems: [] };
  let text: string;
  try {
    text = await download(written);
  } catch (fault) {
    // It may be installed already, and then a server that is down must not stop other changes.
    const later = userManifest(written, path, async () =>
      parseDownloaded(await download(written), written),
    );
    return { addons: [later], problems: [warning(path, inWords(fault))] };
  }
  return orProblem(path, async () => userManifest(written, path, parseDownloaded(text, written)));
}

export async function readSpecAddons(
  spec: ClusterSpec,
  sources: AddonSources,
): Promise<SpecAddons> {
  const { charts } = spec.addons;
  const manifests = spec.addons.manifests.map(({ location }) => location);
  const entries = await Promise.all([
    ...Object.entries(charts).map((entry) => chartEntry(spec, entry, sources)),
    ...manifests.map((written, index) => manifestEntry(manifests, written, index, sources)),
  ]);
  const first = spec.addons.metallb ? [metallb(spec.addons.metallb.addresses)] : [];
  return {
    addons: [...first, ...entries.flatMap((entry) => entry.addons)],
    problems: entries.flatMap((entry) => entry.problems),
  };
}
