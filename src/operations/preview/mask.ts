/** Hides secrets that were typed straight into a spec's raw settings. */
import { descriptors } from '../../distributions/descriptors';
import { mask } from '../../machines/mask';
import { MASKED } from '../../machines/system';
import type { ClusterSpec, Machine } from '../../spec/model';
import { sectionOf } from '../../spec/rules';
import { replaceSecrets } from '../../spec/secrets';

export function maskSpec(spec: ClusterSpec): ClusterSpec {
  const sections = descriptors.map((one) => [one.name, mask(sectionOf(spec, one))] as const);
  const mirrors = replaceSecrets(spec.mirrors, [], () => MASKED);
  return { ...spec, mirrors, ...Object.fromEntries(sections) };
}

export function maskMachine(machine: Machine): Machine {
  const { entry } = machine;
  const settings = { ...entry.settings, cloudInit: mask(entry.settings.cloudInit) };
  return { ...machine, entry: { ...entry, settings } };
}
