import { planAdoption } from './adoption/plan';
import { apply } from './apply';
import type { Operation } from './operation';

/** Makes the guest `vmid` the cluster's machine of that name. */
export function adopt(machine: string, vmid: number): Operation {
  return {
    wording: {
      verb: 'Adopt',
      doing: 'Adopting',
      updateVerb: 'adopt',
      finished: (label) => `Guest ${vmid} is ${machine} of ${label}.`,
    },
    machine,
    next: { label: 'Plan Cluster', operation: apply, isNeeded: true },
    plan: (target, activity) => planAdoption(target, machine, vmid, activity),
    outcome: () => ({
      isSuccess: true,
      report: [`Guest ${vmid} is ${machine}.`],
      heading: { title: `${machine} is adopted` },
    }),
  };
}
