import { streamOutput } from '../machines/saveOutput';
import type { Shell } from '../machines/shell';
import { DATABASE } from './postgres';

/** The cluster's database, in the format of `pg_restore`. */
export function dumpPostgres(shell: Shell): AsyncIterable<Buffer> {
  const command = ['runuser', '-u', 'postgres', '--', 'pg_dump', '--format=custom', DATABASE];
  return streamOutput(shell, command, `See /var/log/postgresql on ${shell.machine}.`);
}
