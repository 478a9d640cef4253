import type { Readable } from 'node:stream';
import { DATA_TIME } from '../machines/restoreFiles';
import type { Shell } from '../machines/shell';
import { DATABASE, runSql } from './postgres';

/** Replaces the cluster's database with a dump. The old one is kept under the name `keepAs`. */
export async function restorePostgres(
  shell: Shell,
  dump: Readable,
  keepAs: string | undefined,
): Promise<void> {
  const exists = async (name: string): Promise<boolean> =>
    (await runSql(shell, [`SELECT 1 FROM pg_database WHERE datname = '${name}'`])) !== '';
  // If `keepAs` already exists, the cluster's database is a leftover of an interrupted restore.
  if (keepAs && !(await exists(keepAs)) && (await exists(DATABASE))) {
    await runSql(shell, [
      // A control-plane node that lost power has not closed its connections.
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${DATABASE}'`,
      `ALTER DATABASE ${DATABASE} RENAME TO ${keepAs}`,
    ]);
  }
  await runSql(shell, [`DROP DATABASE IF EXISTS ${DATABASE} WITH (FORCE)`]);
  const restore = ['pg_restore', '--create', '--exit-on-error', '--dbname=postgres'];
  await shell.run(['runuser', '-u', 'postgres', '--', ...restore], {
    input: dump,
    timeoutMs: DATA_TIME,
    hint: `See /var/log/postgresql on ${shell.machine}, and check that the machine has free disk space. Then run the same command again.`,
  });
}
