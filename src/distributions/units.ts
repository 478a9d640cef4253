import type { MachineRecord } from '../machines/record';
import { descriptorOf } from './descriptors';

/** The machine's main systemd units, whose journals explain its failures. */
export function unitsOf(record: MachineRecord): string[] {
  const { role, cluster } = record;
  if (role === 'balancer') return ['haproxy', 'keepalived'];
  // Debian runs each PostgreSQL server as an instance of a template unit.
  if (role === 'database') return ['postgresql@*'];
  return descriptorOf(cluster.distribution).units(record);
}
