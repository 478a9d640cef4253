import { parseFlags } from '../shell/flags';
import { joinLines, notSimulated, type Program, ProgramError } from '../shell/process';
import { postgresPort, PostgresServer } from './postgres';
import { findRule } from './postgresAccess';

type Statement = [
  format: RegExp,
  run: (server: PostgresServer, ...parts: string[]) => string[] | void,
];

function sqlError(message: string): ProgramError {
  return new ProgramError(`ERROR:  ${message}`, 3);
}

function requireSetting({ settings }: PostgresServer, name: string): string {
  const value = settings[name];
  if (value === undefined) throw sqlError(`the parameter "${name}" is unknown, or not simulated`);
  return value;
}

const statements: Statement[] = [
  [
    /^SELECT 1 FROM pg_roles WHERE rolname = '(\w+)'$/i,
    ({ data }, name) => (data.roles.has(name) ? ['1'] : []),
  ],
  [
    /^SELECT 1 FROM pg_database WHERE datname = '(\w+)'$/i,
    ({ data }, name) => (data.databases.has(name) ? ['1'] : []),
  ],
  [/^SHOW (\w+)$/i, (server, name) => [requireSetting(server, name)]],
  [
    /^CREATE ROLE (\w+)( LOGIN)?$/i,
    ({ data }, name, login) => {
      if (data.roles.has(name)) throw sqlError(`role "${name}" already exists`);
      data.roles.set(name, { mayLogIn: Boolean(login) });
    },
  ],
  [
    /^ALTER ROLE (\w+) PASSWORD '((?:[^']|'')+)'$/i,
    ({ data }, name, password) => {
      const role = data.roles.get(name);
      if (!role) throw sqlError(`role "${name}" does not exist`);
      role.password = password.replaceAll("''", "'");
    },
  ],
  [
    /^CREATE DATABASE (\w+) OWNER (\w+)$/i,
    ({ data }, name, owner) => {
      if (!data.roles.has(owner)) throw sqlError(`role "${owner}" does not exist`);
      if (data.databases.has(name)) throw sqlError(`database "${name}" already exists`);
      data.addDatabase(name);
    },
  ],
  [/^SELECT pg_terminate_backend\(pid\) FROM pg_stat_activity WHERE datname = '\w+'$/i, () => []],
  [
    /^ALTER DATABASE (\w+) RENAME TO (\w+)$/i,
    ({ data: { databases } }, name, newName) => {
      const database = databases.get(name);
      if (!database) throw sqlError(`database "${name}" does not exist`);
      if (databases.has(newName)) throw sqlError(`database "${newName}" already exists`);
      databases.set(newName, database).delete(name);
    },
  ],
  [
    /^DROP DATABASE IF EXISTS (\w+) WITH \(FORCE\)$/i,
    ({ data }, name) => void data.databases.delete(name),
  ],
  [
    /^ALTER SYSTEM SET (\w+) = (\w+|'[^']*')$/i,
    (server, name, value) => {
      requireSetting(server, name);
      server.data.settings[name] = value.replaceAll("'", '');
    },
  ],
];

function runStatement(server: PostgresServer, text: string): string[] {
  for (const [format, run] of statements) {
    const match = format.exec(text);
    if (match) return run(server, ...match.slice(1)) ?? [];
  }
  throw sqlError(
    `the statement '${text.split(' ', 2).join(' ')} ...' is invalid, or not simulated`,
  );
}

/** Supports only scripted use: the local socket, statements on stdin, and unformatted output. */
export const psql: Program = async (args, { system, files, stdin, stdout }) => {
  const forScripts = ['q|quiet', 't|tuples-only', 'A|no-align'];
  const flags = parseFlags(args, [...forScripts, 'X|no-psqlrc', 'v|set=']);
  const isBare = forScripts.every((option) => flags.has(option.slice(2)));
  if (!isBare || flags.operands.length > 0 || flags.value('set') !== 'ON_ERROR_STOP=1') {
    throw notSimulated('a use without -qtA and --set ON_ERROR_STOP=1');
  }
  const server = system.listeners.get(postgresPort)?.postgres;
  const refusal = (reason: string): ProgramError =>
    new ProgramError(`error: connection to server on socket failed: ${reason}`, 2);
  if (!(server instanceof PostgresServer)) throw refusal('No such file or directory');
  const { user } = files;
  const method = findRule(server.rules, { user, database: user })?.method ?? '';
  if (!['peer', 'trust'].includes(method)) throw refusal('FATAL: no pg_hba.conf entry');
  if (user !== 'postgres') throw refusal(`FATAL: role "${user}" does not exist`);

  const texts = (await stdin()).toString().split(';');
  for (const text of texts.map((one) => one.trim()).filter(Boolean)) {
    stdout(joinLines(runStatement(server, text)));
  }
};
