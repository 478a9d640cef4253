/** Previews a plan using only Proxmox's API. A preview cannot be run. */
import { distributionCalled } from '../../distributions/registry';
import { checkCombinations } from '../../engine/checks/combinations';
import { foreseeEnabling } from '../../engine/checks/creation';
import { checkQuorum } from '../../engine/checks/proxmoxQuorum';
import { checkUnlistedStorages } from '../../engine/checks/storages';
import { placeAndDescribe } from '../../engine/diff/desiredMachines';
import { assignTo, matchMachines, type MachineMatch } from '../../engine/model/assignment';
import { hostOf, knownAddress, type DesiredMachine } from '../../engine/model/machines';
import type { Change } from '../../engine/model/plan';
import { pendingAddons } from '../../engine/observe/addons';
import { unfinishedGuests } from '../../engine/observe/newGuests';
import type { Observation } from '../../engine/observe/observe';
import { unlistedIn } from '../../engine/observe/placementFacts';
import { hasUnreadAddons } from '../../engine/observe/quickAddons';
import { plan } from '../../engine/planner/apply';
import { hasErrors, withoutRepeats } from '../../engine/problems';
import type { ProxmoxClient } from '../../proxmox/client';
import { unlessBroken } from '../../proxmox/faults';
import { hasQuorum } from '../../proxmox/quorum';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import { observeQuickly } from './quickObservation';

export interface PreviewedMachine {
  machine: Machine;
  /** Absent when no host can take it. */
  place?: { host: string; vmid: number; storage: string; address?: string; exists: boolean };
}

export interface Preview {
  /** Whether any of the cluster's machines was found. */
  exists: boolean;
  problems: Problem[];
  /** These do not block provisioning, but are worth knowing beforehand. */
  notices: Problem[];
  changes: Change[];
  /** What was not checked and could cause more changes, such as "charts and manifests". */
  unchecked: string[];
  machines: PreviewedMachine[];
}

function uncheckedOf(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  observed: Observation,
): string[] {
  const pending = pendingAddons(observed.addons.wanted, observed.machines);
  const isUnchecked = {
    'the secrets on this computer': observed.machines.some(({ record }) => record.secretsId),
    'charts and manifests': hasUnreadAddons(spec),
    'the hosts of new containers': desiredMachines.some(
      (desired) => desired.placement?.preparesHost,
    ),
    "this computer's tools": pending.some(({ tools }) => tools.length > 0),
    'guests that are being created': unfinishedGuests(observed.resources).length > 0,
  };
  return Object.entries(isUnchecked).flatMap(([subject, is]) => (is ? [subject] : []));
}

function previewed(
  candidates: MachineMatch[],
  desiredMachines: DesiredMachine[],
): PreviewedMachine[] {
  const byMachine = new Map(desiredMachines.map((desired) => [desired.machine, desired]));
  return candidates.map(({ machine, existing }) => {
    const desired = byMachine.get(machine);
    const place = desired && {
      host: hostOf(desired),
      vmid: desired.record.vmid,
      storage: desired.record.settings.storage,
      address: knownAddress(desired),
      exists: existing !== undefined,
    };
    return { machine, place };
  });
}

export async function previewCluster(
  client: ProxmoxClient,
  spec: ClusterSpec,
  signal?: AbortSignal,
): Promise<Preview> {
  const distribution = distributionCalled(spec.distribution);
  const refusals = checkCombinations(spec);
  if (refusals.length > 0) {
    return {
      exists: false,
      problems: refusals,
      notices: [],
      changes: [],
      unchecked: [],
      machines: [],
    };
  }

  const observed = await observeQuickly(client, spec, distribution, signal);
  const planned = plan(spec, distribution, observed);
  const wouldChange = planned.steps.length > 0 || hasErrors(planned.problems);
  const problems = [
    ...checkQuorum(await unlessBroken(hasQuorum(client, signal)), observed.resources, wouldChange),
    ...planned.problems,
    ...checkUnlistedStorages(spec, observed.machines, unlistedIn(observed)),
  ];
  // A plan with errors lists no machines, but most of them can still be placed.
  const candidates = matchMachines(
    assignTo(spec, observed.machines, observed).machines,
    observed.machines,
  );
  const { desiredMachines } = placeAndDescribe(
    { spec, version: observed.version },
    distribution,
    candidates,
    observed,
  );
  const notices = desiredMachines.flatMap(({ placement }) => {
    return placement ? foreseeEnabling(placement, observed.permissions) : [];
  });
  return {
    exists: observed.machines.length > 0,
    problems,
    notices: withoutRepeats(notices),
    changes: hasErrors(problems) ? [] : planned.changes,
    unchecked: uncheckedOf(spec, desiredMachines, observed),
    machines: previewed(candidates, desiredMachines),
  };
}
