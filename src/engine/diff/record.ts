/** Finds outdated fields in a record when the machine itself needs no change. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineRecord } from '../../machines/record';
import type { SettingChange } from '../../machines/settings/setting';
import { runsKubernetes } from '../../spec/defaults';
import { digestOf } from '../../support/config';
import type { ComparedMachine } from '../model/machines';

export function recordCorrections(
  has: MachineRecord,
  desired: ComparedMachine,
): Partial<MachineRecord> {
  const wanted = desired.record;
  const found: Partial<MachineRecord> = {};
  if (hasOtherConnection(wanted.spec?.connection, has))
    found.spec = { ...has.spec, ...wanted.spec };
  // The spec now names the host that the machine migrated to. Record that host, so that the machine
  // still matches its entry after later migrations.
  const hasFollowed = wanted.requestedHost === desired.existing.ref.host;
  if (has.requestedHost && hasFollowed && has.requestedHost !== wanted.requestedHost)
    found.requestedHost = wanted.requestedHost;
  // The machine then belongs on the host that a drain moved it to.
  if (found.requestedHost && has.maintenance && !has.maintenance.moving)
    found.maintenance = undefined;
  // A peer is removed from the list only after that control plane has left the cluster.
  const peers = [...new Set([...(has.peers ?? []), ...(wanted.peers ?? [])])].sort();
  if (wanted.peers && !isDeepStrictEqual(peers, has.peers)) found.peers = peers;
  const { version, apiAddress, balancer } = runsKubernetes(has.role) ? has.cluster : wanted.cluster;
  const { apiHostname } = has.role === 'control-plane' ? has.cluster : wanted.cluster;
  const cluster = { ...has.cluster, version, apiAddress, apiHostname, balancer };
  if (digestOf(cluster) !== digestOf(has.cluster)) found.cluster = cluster;
  return found;
}

function connectionKey(name: string | undefined): string | undefined {
  return name?.trim().toLowerCase();
}

/** Whether the machine was last applied from a spec with another `proxmox.connection`. */
export function hasOtherConnection(
  connection: string | undefined,
  { spec }: MachineRecord,
): boolean {
  return spec !== undefined && connectionKey(spec.connection) !== connectionKey(connection);
}

export function describeConnection(name: string | undefined): string {
  return name === undefined ? 'no `proxmox.connection`' : `\`proxmox.connection: ${name}\``;
}

export function diffRecord(desired: ComparedMachine): SettingChange<'connection' | 'record'>[] {
  const { record: has } = desired.existing;
  const { spec, ...others } = recordCorrections(has, desired);
  const changes: SettingChange<'connection' | 'record'>[] = [];
  if (spec) {
    const [from, to] = [has.spec?.connection, spec.connection];
    const summary = `Record that its spec has ${describeConnection(to)}. It was built with ${describeConnection(from)}`;
    changes.push({ setting: 'connection', from, to, impact: 'live', privileges: [], summary });
  }
  if (Object.keys(others).length > 0)
    changes.push({
      setting: 'record',
      impact: 'live',
      privileges: [],
      summary: 'Update its record',
    });
  return changes;
}
