import type { PlannedMachine } from '../../engine/model/plan';
import { describeOutages, isGivenBack, summarizePlan } from '../../operations/planText';
import { groupBy, sumOf } from '../../support/collections';
import { MIB } from '../../support/format';
import type { ClusterJob, Proposal } from '../runs/clusterJob';
import { changeViews } from './changeViews';
import type { HostView, MachineView, PlanView } from './protocol';

/** With more hosts than this, those that the cluster does not use are left out. */
const MAX_HOSTS_SHOWN = 4;

/** A machine that starts may use all of its memory. A removed machine frees what it uses now. */
function memoryChange(machine: PlannedMachine, { operation, resources }: Proposal): number {
  const { action, vmid, memoryMiB } = machine;
  if (action === 'keep' || isGivenBack(machine)) return 0;
  if (action === 'create') return memoryMiB * MIB;
  const running = resources.guests.find(
    (guest) => guest.vmid === vmid && guest.status === 'running',
  );
  if (action === 'delete' || operation.stopsMachines) return -(running?.usedMemoryBytes ?? 0);
  return operation.leavesRunning ? memoryMiB * MIB - (running?.memoryBytes ?? 0) : 0;
}

function machineView(machine: PlannedMachine): MachineView {
  return isGivenBack(machine) ? { ...machine, action: 'give-back' } : machine;
}

function hostViews(proposal: Proposal): HostView[] {
  const byHost = groupBy(proposal.plan.machines, ({ host }) => host);
  const { hosts } = proposal.resources;
  const shown = hosts.filter(({ name }) => byHost.has(name) || hosts.length <= MAX_HOSTS_SHOWN);
  return shown.map(({ name, online, memoryBytes: total, usedMemoryBytes: before }) => {
    const machines = byHost.get(name) ?? [];
    const change = sumOf(machines, (machine) => memoryChange(machine, proposal));
    const memory = total > 0 ? { total, before, after: Math.max(0, before + change) } : undefined;
    return { name, online, memory, machines: machines.map(machineView) };
  });
}

export function planView({ proposal, needsName, confirmation }: ClusterJob): PlanView {
  const { operation, plan, errors } = proposal;
  return {
    summary: `Slipway will ${summarizePlan(plan, operation.wording)}.`,
    hosts: hostViews(proposal),
    ...changeViews(proposal),
    dataLoss: (plan.dataLoss ?? []).map(({ machine, summary }) => {
      return { mark: 'delete', target: machine, summary };
    }),
    outages: describeOutages(plan),
    files: (plan.files ?? []).map(({ machine, name }) => ({ machine, name })),
    setup: plan.setup ?? [],
    errors,
    needsName,
    nameToType: confirmation.name,
    isReversible: confirmation.isReversible,
  };
}
