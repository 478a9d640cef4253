import { planAdoption } from './adoption/plan';
import { apply } from './apply';
import type { Operation } from './operation';

/** Adopts the guest `vmid` as the named machine of the cluster. */
export function adopt(machine: string, vmid: number): Operation {
  return {
    wording: {
      verb: 'Adopt',
      doing: 'Adopting',
      updateVerb: 'adopt',
      finished: (label) => `Guest ${vmid} is now the machine ${machine} of ${label}.`,
    },
    machine,
    next: { label: 'Plan Cluster', operation: apply, isNeeded: true },
    plan: (target, activity) => planAdoption(target, machine, vmid, activity),
    outcome: () => ({
      isSuccess: true,
      report: [`Guest ${vmid} is now the machine ${machine}.`],
      heading: { title: `${machine} is adopted` },
    }),
  };
}
