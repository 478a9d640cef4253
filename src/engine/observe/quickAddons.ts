/** The add-ons of a spec that is only open in the editor. No file, URL or secret is read. */
import { CSI_ADDON } from '../../addons/csi/plugin';
import { metallb } from '../../addons/metallb';
import { addonSecrets } from '../../addons/sources';
import { releasesOf } from '../../addons/specAddons';
import { checkBuiltInValues } from '../../addons/valuesChecks';
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { ClusterSpec } from '../../spec/model';
import type { ObservedMachine } from '../model/machines';
import { installedAddons, type AddonState } from './addons';

/** Comparing these add-ons with the installed ones requires reading files, URLs or secrets. */
export function hasUnreadAddons(spec: ClusterSpec): boolean {
  const { addons } = spec;
  return (
    Object.keys(addons.charts).length + addons.manifests.length + addonSecrets(spec).length > 0 ||
    releasesOf(addons).some(([, { valuesFiles }]) => valuesFiles.length > 0)
  );
}

export function builtInAddons(
  cluster: PlannedCluster,
  distribution: Distribution,
  machines: ObservedMachine[],
): AddonState {
  const { spec } = cluster;
  const settings = spec.addons.metallb;
  const balancing = settings ? [metallb(settings.addresses, settings)] : [];
  const wanted = spec.join ? [] : [...distribution.addons(cluster), ...balancing];
  // An add-on that was not read must not look as if it was removed from the spec.
  const compared = installedAddons(machines).filter((name) => {
    return (
      !hasUnreadAddons(spec) || name === CSI_ADDON || wanted.some((addon) => addon.name === name)
    );
  });
  return { wanted, installed: compared, downloads: [], problems: checkBuiltInValues(spec) };
}
