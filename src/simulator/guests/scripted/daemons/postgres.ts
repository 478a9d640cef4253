import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Files } from '../files';
import type { Guest } from '../guest';
import { type Process, ProgramError, withoutArguments } from '../shell/process';
import type { Database, DatabaseLogin, DatabaseServer } from './datastore';
import { type AccessRule, findRule, parseAccessRules } from './postgresAccess';

export const postgresPort = 5432;

/** What a server keeps on its disk. */
export class PostgresData {
  readonly roles = new Map<string, { password?: string; mayLogIn: boolean }>();
  readonly databases = new Map<string, Database>();
  /** The settings, including changes made with `ALTER SYSTEM`. */
  readonly settings: Record<string, string>;

  constructor(private readonly guest: Guest) {
    this.settings = {
      listen_addresses: 'localhost',
      max_connections: '100',
      ssl: 'off',
      ssl_cert_file: 'server.crt',
      ssl_key_file: 'server.key',
      hba_file: accessFileOf(guest),
    };
    this.roles.set('postgres', { mayLogIn: true });
    this.addDatabase('postgres');
  }

  addDatabase(name: string): Database {
    const isUp = (): boolean => this.guest.system?.listeners.has(postgresPort) ?? false;
    const database = { isUp };
    this.databases.set(name, database);
    return database;
  }
}

export function accessFileOf({ os }: Guest): string {
  return `/etc/postgresql/${os.postgresVersion}/main/pg_hba.conf`;
}

function loadCertificate(files: Files, settings: Record<string, string>): string | undefined {
  const { ssl, ssl_cert_file: certificateFile = '', ssl_key_file: keyFile = '' } = settings;
  if (ssl !== 'on') return undefined;
  const [certificate, key] = [files.readText(certificateFile), files.readText(keyFile)];
  if ((files.stat(keyFile)?.mode ?? 0) & 0o077) {
    throw new ProgramError(`FATAL: private key file "${keyFile}" has group or world access`);
  }
  try {
    if (new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key))) return certificate;
  } catch {
    throw new ProgramError(`FATAL: could not load server certificate file "${certificateFile}"`);
  }
  throw new ProgramError('FATAL: check of private key failed: key values mismatch');
}

/** A running server. It uses the settings and access rules that it last loaded. */
export class PostgresServer implements DatabaseServer {
  settings: Record<string, string>;
  rules: AccessRule[] = [];
  private loadedCertificate: string | undefined;

  constructor(
    readonly data: PostgresData,
    private readonly files: Files,
  ) {
    this.settings = { ...data.settings };
    this.load();
  }

  /** Changes to `listen_addresses` and `max_connections` take effect only after a restart. */
  load(): void {
    const settings = { ...this.data.settings };
    settings.listen_addresses = this.settings.listen_addresses ?? '';
    settings.max_connections = this.settings.max_connections ?? '';
    this.rules = parseAccessRules(this.files.readText(settings.hba_file ?? ''));
    this.loadedCertificate = loadCertificate(this.files, settings);
    this.settings = settings;
  }

  certificate(): string | undefined {
    return this.loadedCertificate;
  }

  open(login: DatabaseLogin): Database {
    const { user, database, address, usesTls } = login;
    const method = findRule(this.rules, login)?.method ?? 'reject';
    const role = this.data.roles.get(user);
    if (method === 'reject') {
      const encryption = usesTls ? 'SSL encryption' : 'no encryption';
      throw new ProgramError(
        `FATAL: no pg_hba.conf entry for host "${address}", user "${user}", database "${database}", ${encryption}`,
      );
    }
    if (!role || (method !== 'trust' && role.password !== login.password)) {
      throw new ProgramError(`FATAL: password authentication failed for user "${user}"`);
    }
    if (!role.mayLogIn) throw new ProgramError(`FATAL: role "${user}" is not permitted to log in`);
    const found = this.data.databases.get(database);
    if (!found) throw new ProgramError(`FATAL: database "${database}" does not exist`);
    return found;
  }
}

/** As in PostgreSQL, a failed reload is only logged, and the old config stays in effect. */
function reload(server: PostgresServer, { stderr }: Process): void {
  try {
    server.load();
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    stderr(`${error.message}\n`);
  }
}

export const postgres = withoutArguments((_args, process) => {
  const { system, files, service } = process;
  const data = (system.guest.postgresData ??= new PostgresData(system.guest));
  const server = new PostgresServer(data, files);
  const names = (server.settings.listen_addresses ?? '').replace('localhost', '127.0.0.1');
  system.listen(postgresPort, process, {
    postgres: server,
    addresses: names === '*' ? undefined : names.split(/\s*,\s*/),
    accept: (socket) => socket.destroy(),
  });
  if (service) service.reload = () => reload(server, process);
});
