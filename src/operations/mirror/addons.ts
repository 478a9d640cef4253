/** What the add-ons of a spec download, and the images that they run. */
import type { Addon } from '../../addons/addon';
import type { Release } from '../../addons/helm/release';
import { allAddons, releasesOf } from '../../addons/specAddons';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Needs } from '../../machines/needs';
import type { ClusterSpec } from '../../spec/model';
import { formatPath } from '../../spec/problems';
import { isRawMap } from '../../spec/settings';
import { decodeText } from '../../support/text';
import { HELM } from '../../tools/helm';
import type { ToolNeed } from '../../tools/tool';
import { addChartFiles, renderChart } from './charts';

/** Finds the images in pod templates, and in custom resources that also use an `image` key. */
export function imagesIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(imagesIn);
  if (!isRawMap(value) || value.kind === 'CustomResourceDefinition') return [];
  return Object.entries(value).flatMap(([key, item]) =>
    key === 'image' && typeof item === 'string' && /^\w[\w./:@-]*$/.test(item)
      ? item
      : imagesIn(item),
  );
}

async function addChart(
  release: Release,
  kubernetes: string | undefined,
  needs: Needs,
): Promise<void> {
  const { name, source } = release;
  const archive = await addChartFiles(source, needs);
  await needs.determine('images', `the images of the chart ${name}`, async () => {
    if (!(await needs.toolbox.find(HELM, needs.activity.signal)))
      return needs.addUnknown(
        'images',
        `Slipway needs helm to list the images of the chart ${name}. Put helm on PATH, and run the command again.`,
      );
    for (const image of imagesIn(await renderChart(release, archive, kubernetes, needs)))
      needs.addImage(image, name);
  });
}

/** Undefined if the spec does not determine the version. helm then uses its own default. */
function kubernetesOf(
  { spec, version }: PlannedCluster,
  { lifecycle }: Distribution,
): string | undefined {
  const separate = lifecycle?.upgrades?.kubernetes;
  if (separate) return separate.wanted(spec);
  return version.startsWith('v1.') ? version : undefined;
}

/** Returns the programs that are needed to install the add-ons. */
export async function addAddonNeeds(
  cluster: PlannedCluster,
  distribution: Distribution,
  specFolder: string,
  needs: Needs,
): Promise<ToolNeed[]> {
  const kubernetes = kubernetesOf(cluster, distribution);
  const builtIn = (spec: ClusterSpec): Addon[] => distribution.addons({ ...cluster, spec });
  const download = async (url: string): Promise<string> =>
    decodeText(await needs.read({ url, purpose: 'manifest' }));
  const { addons, problems } = await allAddons(cluster.spec, builtIn, { specFolder, download });
  for (const { message, severity } of problems)
    needs.addUnknown(severity === 'error' ? 'files' : 'images', message);
  for (const [path, { valuesFiles }] of releasesOf(cluster.spec.addons)) {
    if (!valuesFiles.some(({ isEncrypted }) => isEncrypted)) continue;
    const message = `${formatPath(path)} has encrypted values, which were not read. Add any images that those values set or enable.`;
    needs.addUnknown('images', message);
  }

  for (const { name, path, contents: { chart, objects } = {} } of addons) {
    for (const image of imagesIn(objects)) needs.addImage(image, name);
    if (path?.includes('manifests') && !objects)
      needs.addUnknown(
        'images',
        `The add-on ${name} is encrypted or could not be read, so its images are not listed.`,
      );
    if (chart)
      await needs.determine('files', `the files of the chart ${chart.name}`, () =>
        addChart(chart, kubernetes, needs),
      );
  }
  return addons.flatMap(({ tools }) => tools);
}
