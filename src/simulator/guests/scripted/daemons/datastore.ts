/** How kine, alone or inside k3s, connects to PostgreSQL. */
import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { Cluster } from '../../kubeApi/cluster';
import { connect } from '../network';
import type { ClusterData } from '../nodes/clusterData';
import { notSimulated, type Process, ProgramError } from '../shell/process';

export interface Database {
  isUp(): boolean;
  /** The cluster whose data it holds. */
  cluster?: Cluster;
  /** Data restored from a dump, for the next cluster that starts on this database. */
  restored?: ClusterData;
}

export interface DatabaseLogin {
  user: string;
  password: string;
  database: string;
  address: string;
  usesTls: boolean;
}

export interface DatabaseServer {
  /** The server's certificate in PEM format, or undefined if TLS is off. */
  certificate(): string | undefined;
  /** Throws the server's error if it refuses the connection. */
  open(login: DatabaseLogin): Database;
}

const sslModes = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

function parseEndpoint(endpoint: string): URL {
  if (!/^postgres(ql)?:\/\//.test(endpoint))
    throw notSimulated('a datastore other than PostgreSQL');
  // A stray percent sign would make URL decoding fail.
  if (URL.canParse(endpoint) && !/%(?![\da-f]{2})/i.test(endpoint)) return new URL(endpoint);
  throw new ProgramError('failed to parse the datastore endpoint');
}

function checkCertificate(pem: string, url: URL, { files }: Process): void {
  const rootFile = url.searchParams.get('sslrootcert');
  if (!rootFile || !files.readText(rootFile).includes(pem.trim())) {
    throw new ProgramError('x509: certificate signed by unknown authority');
  }
  const [certificate, host] = [new X509Certificate(pem), url.hostname];
  const isNamed = isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host);
  if (isNamed || url.searchParams.get('sslmode') !== 'verify-full') return;
  throw new ProgramError(`x509: certificate is not valid for ${host}`);
}

export function openDatabase(endpoint: string, process: Process): Database {
  const { system } = process;
  const url = parseEndpoint(endpoint);
  const mode = url.searchParams.get('sslmode') ?? 'prefer';
  if (!sslModes.includes(mode)) throw new ProgramError('sslmode is invalid');
  const { postgres } = connect(system, url.hostname, Number(url.port || 5432));
  if (!postgres) throw new ProgramError('failed to receive message: unexpected EOF');

  const certificate = mode === 'disable' ? undefined : postgres.certificate();
  if (!certificate && /^(require|verify)/.test(mode)) {
    throw new ProgramError('tls error: server refused TLS connection');
  }
  if (certificate && mode.startsWith('verify')) checkCertificate(certificate, url, process);
  return postgres.open({
    user: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    database: url.pathname.slice(1) || 'kubernetes',
    address: system.addresses[0] ?? '127.0.0.1',
    usesTls: certificate !== undefined,
  });
}
