/** What the machines of a spec download before they join. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { systemOf } from '../../engine/model/systems';
import { timerPackages } from '../../machines/backupTimer/install';
import type { Needs } from '../../machines/needs';
import { basicPackages } from '../../machines/preparation';
import type { Software } from '../../machines/system';
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec, Machine } from '../../spec/model';
import { uniqueBy } from '../../support/collections';
import { addAptArchive } from './aptArchive';

const MAY_DOWNLOAD = [
  'packages',
  'package_update',
  'package_upgrade',
  'apt',
  'snap',
  'runcmd',
  'bootcmd',
];

async function addSoftware(
  spec: ClusterSpec,
  machine: Machine,
  { repositories, packages: own, programs = [] }: Software,
  needs: Needs,
): Promise<void> {
  const { arch, image, cloudInit, packages: more } = machine.entry.settings;
  const hasTimer = machine.role === 'control-plane' && spec.backup.schedule !== undefined;
  const forTimer = hasTimer ? Object.keys(timerPackages(datastoreKind(spec) !== undefined)) : [];
  const packages = [...basicPackages(machine), ...own, ...more, ...forTimer];
  for (const name of packages) needs.addPackage(name);
  for (const { release, asset, sums } of programs)
    needs.addFile({
      url: `${release}/${asset}`,
      purpose: 'program',
      checksum: `${release}/${sums}`,
    });

  for (const repository of repositories) {
    await needs.determine('files', `the packages from ${repository.url}`, () =>
      addAptArchive(repository, packages, arch, needs),
    );
    if (image && !repository.isFlat) {
      const message = `The packages from ${repository.url} are listed for Debian 13. If the image of the pool ${machine.pool} runs another OS, mirror the packages for that OS too.`;
      needs.addUnknown('packages', message);
    }
  }
  if (MAY_DOWNLOAD.some((key) => key in cloudInit))
    needs.addUnknown(
      'packages',
      `Downloads by the \`cloudInit\` of the pool ${machine.pool} are not listed. Add them to the mirror yourself.`,
    );
}

export async function addMachineNeeds(
  cluster: PlannedCluster,
  distribution: Distribution,
  machines: Machine[],
  needs: Needs,
): Promise<void> {
  const distinct = uniqueBy(machines, ({ pool, entry }) => JSON.stringify([pool, entry.settings]));
  for (const machine of distinct) {
    const { image, software } = systemOf(cluster, distribution, machine);
    if ('fetch' in image)
      await needs.determine('files', `the file of ${image.title}`, async () =>
        image.addNeeds(needs),
      );
    if (software) await addSoftware(cluster.spec, machine, software, needs);
  }
}
