/** What `host drain` leaves in the records, until `host restore`. */
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import { listInWords } from '../../support/format';
import type { MatchedMachine } from './machines';

type Recorded = { record: MachineRecord };

/** It stays off until its host is restored, so no other command starts or changes it. */
export function isHeld({ record }: Recorded): boolean {
  return record.maintenance?.stoppedOn !== undefined;
}

/** Its host must be prepared for it. */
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
  return `${record.name} is left as it is, since ${host} is drained. \`slipway host restore\` ends that.`;
}

export function restoreFirst(machines: Recorded[]): string {
  return `Run \`slipway host restore\` for ${listInWords(drainedHosts(machines.filter(isHeld)))} first.`;
}

/** A migration. One whose target is the machine's own host only finishes an earlier one. */
export interface Move {
  desired: MatchedMachine;
  target: string;
  /** Why it cannot move while it runs. It is then drained, shut down, moved and started. */
  restartReason?: string;
  preparesHost?: boolean;
}

/** A machine that stays where it is. */
export interface Stay {
  desired: MatchedMachine;
  reason: string;
}
