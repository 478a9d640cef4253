/** Completions that come from the rest of the spec: its networks, add-ons and their versions. */
import { descriptors } from '../../../distributions/descriptors';
import type { Offer } from '../../../operations/preview/offers';
import {
  addonVersions,
  distributionVersions,
  kubernetesVersions,
  type VersionChoices,
} from '../../../operations/preview/versionOffers';
import type { SpecPath } from '../../../spec/model';
import { normaliseVersion } from '../../../spec/versions';
import type { Slot } from './slot';
import type { SpecText } from './specText';

function textAt({ document }: SpecText, path: SpecPath): string | undefined {
  const node = document.nodeAt(path);
  return node?.kind === 'scalar' ? node.text : undefined;
}

function keysAt({ document }: SpecText, path: SpecPath): string[] {
  const node = document.nodeAt(path);
  return node?.kind === 'map' ? [...node.entries.keys()] : [];
}

export function networkOffers(text: SpecText): Offer[] {
  return keysAt(text, ['networks']).map((value) => {
    return { value, detail: textAt(text, ['networks', value, 'addresses']) ?? '' };
  });
}

/** The values for `after`. Excludes the add-on that contains the cursor. */
export function addonOffers(text: SpecText, { path }: Slot): Offer[] {
  const manifests = text.document.nodeAt(['addons', 'manifests']);
  const indexes = manifests?.kind === 'list' ? [...manifests.items.keys()] : [];
  const written = keysAt(text, ['addons']);
  const hasCilium = textAt(text, ['network', 'cni']) === 'cilium';
  const builtIn = ['cilium', 'kubeVip', 'metallb', 'proxmoxCsi'].filter(
    (name) => written.includes(name) || (name === 'cilium' && hasCilium),
  );
  const named = (kind: string, detail: string): (Offer & { at: SpecPath })[] =>
    keysAt(text, ['addons', kind]).map((value) => ({ value, detail, at: [kind, value] }));
  const all = [
    ...builtIn.map((value) => ({ value, detail: 'built in', at: [value] })),
    ...named('secrets', 'secret'),
    ...named('charts', 'chart'),
    ...indexes.map((index) => {
      const at = ['manifests', index];
      return { value: textAt(text, ['addons', ...at, 'name']) ?? '', detail: 'manifest', at };
    }),
  ];
  return all
    .filter(({ value, at }) => value && !at.every((part, index) => part === path[index + 1]))
    .map(({ value, detail }) => ({ value, detail }));
}

/** There are none until the spec has a distribution. */
export function versionChoices(text: SpecText, { kind, path }: Slot): VersionChoices {
  if (kind === 'addonVersion') return addonVersions(String(path[1]));
  const distribution = textAt(text, ['distribution'])?.toLowerCase();
  const descriptor = descriptors.find(({ name }) => name === distribution);
  if (!descriptor) return { minors: [] };
  if (kind === 'version') return distributionVersions(descriptor);
  const version = normaliseVersion(descriptor.versions, textAt(text, ['version']) ?? '');
  return kubernetesVersions(descriptor, version);
}
