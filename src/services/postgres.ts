/** A PostgreSQL machine that only the control planes may use, and only over TLS. */
import { randomBytes } from 'node:crypto';
import type { Shell } from '../machines/shell';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { DATASTORE_CA, KINE_CONNECTIONS, type Datastore } from './datastore';
import type { Backends, Service } from './service';

const NAME = 'kine';
export const DATABASE = NAME;
const PASSWORD = '/etc/slipway/datastore-password';
const CERTIFICATE = '/etc/slipway/postgres.crt';
const KEY = '/etc/slipway/postgres.key';
// For backups, the administrator, and the slots that PostgreSQL reserves.
const SPARE_CONNECTIONS = 20;

/** The statements go on stdin, because one of them contains the password. */
export async function runSql(shell: Shell, statements: string[]): Promise<string> {
  const psql = [
    'psql',
    '--no-psqlrc',
    '--quiet',
    '--tuples-only',
    '--no-align',
    '--set',
    'ON_ERROR_STOP=1',
  ];
  const output = await shell.run(['runuser', '-u', 'postgres', '--', ...psql], {
    input: statements.map((statement) => `${statement};\n`).join(''),
    hint: `See /var/log/postgresql on ${shell.machine}, then apply again.`,
  });
  return output.trim();
}

export function checkPassword(secret: string): string {
  if (/^\P{Cc}+$/u.test(secret) && secret === secret.trim()) return secret;
  throw new SlipwayError(
    '`datastore.postgres.password` is empty, has a line break or another control character, or starts or ends with a space.',
    { hint: 'Give the password alone, on one line.' },
  );
}

/** kine's settings put the URL in single quotes, which `encodeURIComponent` does not encode. */
function inUrl(password: string): string {
  return encodeURIComponent(password).replaceAll("'", '%27');
}

/** The machine stores its password, so that any computer can add a control-plane node later. */
export async function setDatastorePassword(
  shell: Shell,
  given: string | undefined,
  activity: Activity,
): Promise<void> {
  const stored = (await shell.exists(PASSWORD)) ? (await shell.readFile(PASSWORD)).trim() : '';
  const password = given ?? (stored || randomBytes(24).toString('hex'));
  const literal = password.replaceAll("'", "''");
  for (const form of [password, literal]) activity.conceal(form);
  if (password !== stored)
    await shell.writeFile({ path: PASSWORD, content: password, mode: '0600' });
  await runSql(shell, [`ALTER ROLE ${NAME} PASSWORD '${literal}'`]);
}

async function ensureCertificate(shell: Shell, { self }: Backends): Promise<void> {
  if (!(await shell.exists(CERTIFICATE))) {
    const subject = [
      '-subj',
      '/CN=slipway-datastore',
      '-addext',
      `subjectAltName=IP:${self.address}`,
    ];
    const key = ['-newkey', 'rsa:2048', '-nodes', '-keyout', KEY];
    await shell.run([
      'openssl',
      'req',
      '-x509',
      '-days',
      '7300',
      ...subject,
      ...key,
      '-out',
      CERTIFICATE,
    ]);
  }
  await shell.run(['chown', 'postgres:', KEY]);
}

function accessRules({ controlPlanes }: Backends): string {
  const rules = controlPlanes.map(
    ({ address }) => `hostssl all ${NAME} ${address}/32 scram-sha-256`,
  );
  const heading = '# Written by Slipway, which replaces it when the control planes change.';
  return [heading, 'local all postgres peer', ...rules, ''].join('\n');
}

/** Returns whether the limit had to be raised. A new limit takes effect only after a restart. */
async function allowConnections(shell: Shell, { controlPlanes }: Backends): Promise<boolean> {
  const needed = controlPlanes.length * KINE_CONNECTIONS + SPARE_CONNECTIONS;
  if (Number(await runSql(shell, ['SHOW max_connections'])) >= needed) return false;
  await runSql(shell, [`ALTER SYSTEM SET max_connections = ${needed}`]);
  return true;
}

export const postgres: Service = {
  title: 'PostgreSQL',

  preparation: () => ({
    files: [],
    repositories: [],
    packages: ['postgresql', 'openssl'],
    commands: [],
  }),

  preview: (backends) => [{ path: 'pg_hba.conf', content: accessRules(backends) }],

  async configure(shell, backends, activity, password) {
    const isMissing = async (query: string): Promise<boolean> =>
      (await runSql(shell, [query])) === '';
    if (await isMissing(`SELECT 1 FROM pg_roles WHERE rolname = '${NAME}'`)) {
      await runSql(shell, [`CREATE ROLE ${NAME} LOGIN`]);
    }
    if (await isMissing(`SELECT 1 FROM pg_database WHERE datname = '${NAME}'`)) {
      await runSql(shell, [`CREATE DATABASE ${NAME} OWNER ${NAME}`]);
    }
    await setDatastorePassword(shell, password, activity);
    await ensureCertificate(shell, backends);
    await runSql(shell, [
      "ALTER SYSTEM SET listen_addresses = '*'",
      'ALTER SYSTEM SET ssl = on',
      `ALTER SYSTEM SET ssl_cert_file = '${CERTIFICATE}'`,
      `ALTER SYSTEM SET ssl_key_file = '${KEY}'`,
    ]);
    const path = await runSql(shell, ['SHOW hba_file']);
    await shell.writeFile({ path, content: accessRules(backends), mode: '0644' });

    const isRaised = await allowConnections(shell, backends);
    // A restart breaks the control plane's connections, so restart only when necessary.
    const listens = (await runSql(shell, ['SHOW listen_addresses'])) === '*';
    await shell.run(['systemctl', listens && !isRaised ? 'reload' : 'restart', 'postgresql']);
  },
};

export function postgresUrl(address: string, encodedPassword: string): string {
  const query = `sslmode=verify-full&sslrootcert=${DATASTORE_CA}`;
  return `postgres://${NAME}:${encodedPassword}@${address}:5432/${NAME}?${query}`;
}

/** What a control plane needs to use the database machine at this address. */
export async function readDatastore(
  shell: Shell,
  address: string,
  activity: Activity,
): Promise<Datastore> {
  const password = (await shell.readFile(PASSWORD)).trim();
  for (const form of [password, inUrl(password)]) activity.conceal(form);
  return {
    url: postgresUrl(address, inUrl(password)),
    caCertificate: await shell.readFile(CERTIFICATE),
  };
}
