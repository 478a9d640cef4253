/** What `host drain` stores in the records until `host restore` runs. */
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import { listInWords } from '../../support/format';
import type { MatchedMachine } from './machines';

type Recorded = { record: MachineRecord };

/** The machine stays off until its host is restored, so no other command starts or changes it. */
export function isHeld({ record }: Recorded): boolean {
  return record.maintenance?.stoppedOn !== undefined;
}

/** A Kubernetes node in a container, whose host must be prepared for it. */
export function isContainerNode({ role, settings }: MachineRecord): boolean {
  return settings.type === 'lxc' && runsKubernetes(role);
}

export function drainedHosts(machines: Recorded[]): string[] {
  const hosts = machines.flatMap(({ record: { maintenance } }) => {
    return [maintenance?.host ?? [], maintenance?.stoppedOn ?? []].flat();
  });
  return [...new Set(hosts)];
}

export function describeHeld({ record }: Recorded): string {
  const host = record.maintenance?.stoppedOn;
  return `${record.name} is skipped, because ${host} is drained. Run \`slipway host restore\` to end the maintenance.`;
}

export function restoreFirst(machines: Recorded[]): string {
  return `Run \`slipway host restore\` for ${listInWords(drainedHosts(machines.filter(isHeld)))} first.`;
}

/** A migration. If the target is the machine's current host, it only finishes an earlier one. */
export interface Move {
  desired: MatchedMachine;
  target: string;
  /** Why it cannot migrate live. The machine is then drained, stopped, moved and started. */
  restartReason?: string;
  preparesHost?: boolean;
}

/** A machine that stays where it is. */
export interface Stay {
  desired: MatchedMachine;
  reason: string;
}
