import type { HeldPackages } from '../../machines/updates';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterScope, DesiredMachine } from './machines';

export function heldPackagesOf(
  { distribution }: ClusterScope,
  { machine }: DesiredMachine,
): HeldPackages {
  const pinned = machine.entry.settings.packages.filter((name) => name.includes('='));
  return { names: [], ...(runsKubernetes(machine.role) ? distribution.heldPackages : {}), pinned };
}
