/** Where a machine's configs may hold the text of a `$secret`. */
import type { MachineRecord } from '../../machines/record';
import type { SecretKeys } from '../../machines/maskedDifferences';
import { descriptorOf } from '../../distributions/descriptors';
import type { ClusterSpec } from '../../spec/model';
import { formatPath } from '../../spec/problems';
import { sectionOf } from '../../spec/rules';
import { secretsIn } from '../../spec/secrets';
import type { ClusterScope } from './machines';

/** The spec's secret keys without indexes, plus those in the records. Undefined if empty. */
export function secretKeysOf(
  spec: ClusterSpec,
  records: MachineRecord[] = [],
): string[] | undefined {
  const section = sectionOf(spec, descriptorOf(spec.distribution));
  const keys = [
    ...secretsIn(section, [spec.distribution]).map(({ path }) =>
      formatPath(path.filter((part) => typeof part === 'string')),
    ),
    ...records.flatMap(({ secretKeys = [] }) => secretKeys),
  ];
  return keys.length > 0 ? [...new Set(keys)] : undefined;
}

export function storedRecords({ desiredMachines, toRemove }: ClusterScope): MachineRecord[] {
  const machines = [...desiredMachines.flatMap(({ existing }) => existing ?? []), ...toRemove];
  return machines.map(({ record }) => record);
}

export function secretKeysIn(spec: ClusterSpec, records: MachineRecord[]): SecretKeys {
  const current = secretKeysOf(spec) ?? [];
  const former = secretKeysOf(spec, records)?.filter((key) => !current.includes(key)) ?? [];
  return { current, former };
}
