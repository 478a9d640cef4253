/** The programs that copy a cluster's data. */
import type { Cluster } from '../../kubeApi/cluster';
import { PostgresServer, postgresPort } from '../daemons/postgres';
import { ownerOf } from '../network';
import { type Flags, parseFlags } from '../shell/flags';
import {
  joinLines,
  notSimulated,
  type Process,
  type Program,
  ProgramError,
  requireRoot,
} from '../shell/process';
import { dataOf, etcdSnapshot, parseData } from './clusterData';
import { apiPort } from './membership';

const dumpHeader = 'PGDMP';
const pieceBytes = 32 * 1024;
const etcdPki = '/etc/kubernetes/pki/etcd';

/** The cluster whose etcd member runs on this machine now. */
export function localEtcd({ system }: Pick<Process, 'system'>): Cluster | undefined {
  const membership = system.listeners.get(apiPort)?.api;
  return membership?.reachesDatastore ? undefined : membership?.cluster;
}

/** The cluster behind the JSON gateway of kubeadm's etcd. Throws if curl's TLS flags are wrong. */
export function gatewayCluster(flags: Flags, process: Process, host = '127.0.0.1'): Cluster {
  const system = host === '127.0.0.1' ? process.system : ownerOf(process.system.world, host);
  const cluster = system && localEtcd({ system });
  if (cluster?.distribution !== 'kubeadm') {
    throw new ProgramError(`(7) Failed to connect to ${host} port 2379`, 7);
  }
  requireRoot(process, '(58) unable to set private key file', 58);
  const isAdmitted =
    flags.value('cacert') === `${etcdPki}/ca.crt` &&
    flags.value('cert') === `${etcdPki}/healthcheck-client.crt` &&
    flags.value('key') === `${etcdPki}/healthcheck-client.key`;
  if (!isAdmitted) throw new ProgramError('(56) tlsv13 alert certificate required', 56);
  return cluster;
}

/** What curl gets from `POST /v3/maintenance/snapshot`. */
export function gatewaySnapshot(flags: Flags, process: Process): string {
  const cluster = gatewayCluster(flags, process);
  if (flags.value('data') !== '{}') throw notSimulated('this request');

  const snapshot = etcdSnapshot(cluster);
  const lines: string[] = [];
  for (let start = 0; start < snapshot.length; start += pieceBytes) {
    const blob = snapshot.subarray(start, start + pieceBytes).toString('base64');
    lines.push(JSON.stringify({ result: { blob } }));
  }
  return joinLines(lines);
}

function snapshotFolder(flags: Flags, process: Process): string {
  requireRoot(process, 'open /var/lib/rancher/k3s/server/token: permission denied');
  const folder = flags.value('etcd-snapshot-dir') ?? '';
  if (!localEtcd(process)) throw new ProgramError('etcd datastore disabled');
  // k3s creates only its default snapshot folder.
  if (process.files.exists(folder)) return folder;
  throw new ProgramError('see server log for details: failed to get etcd-snapshot-dir');
}

const placeFlags = ['etcd-snapshot-dir=', 'etcd-s3'];

export const k3sSnapshotCommands: Record<string, Program> = {
  'etcd-snapshot save'(args, process) {
    const flags = parseFlags(args, [...placeFlags, 'name=', 'etcd-snapshot-compress']);
    const folder = snapshotFolder(flags, process);
    const seconds = Math.floor(Date.now() / 1000);
    const name = `${flags.value('name') ?? 'on-demand'}-${process.system.hostname}-${seconds}`;
    const cluster = localEtcd(process);
    if (cluster) process.files.put(`${folder}/${name}`, etcdSnapshot(cluster), { mode: 0o600 });
    process.stderr(`level=info msg="Snapshot ${name} saved."\n`);
  },
  'etcd-snapshot delete'(args, process) {
    const flags = parseFlags(args, placeFlags);
    const folder = snapshotFolder(flags, process);
    for (const name of flags.operands) process.files.remove(`${folder}/${name}`);
  },
};

function localServer({ system, files }: Process): PostgresServer {
  const server = system.listeners.get(postgresPort)?.postgres;
  if (!(server instanceof PostgresServer)) throw refusal('No such file or directory');
  if (files.user !== 'postgres') throw refusal(`FATAL: role "${files.user}" does not exist`);
  return server;
}

function refusal(reason: string): ProgramError {
  return new ProgramError(`error: connection to server on socket failed: ${reason}`);
}

export const pgDump: Program = (args, process) => {
  const flags = parseFlags(args, ['F|format=']);
  if (flags.value('format') !== 'custom') throw notSimulated('this format');
  const [name = process.files.user] = flags.operands;
  const database = localServer(process).data.databases.get(name);
  if (!database) throw refusal(`FATAL: database "${name}" does not exist`);
  process.stdout(`${dumpHeader}${dataOf(database.cluster)}`);
};

/** Supports only creating the `kine` database from a dump on standard input. */
export const pgRestore: Program = async (args, process) => {
  const flags = parseFlags(args, ['C|create', 'e|exit-on-error', 'd|dbname=']);
  if (!flags.has('create') || flags.value('dbname') !== 'postgres') throw notSimulated('this use');
  const { data } = localServer(process);
  const dump = (await process.stdin()).toString();
  if (!dump.startsWith(dumpHeader))
    throw new ProgramError('error: input file does not appear to be a valid archive');
  if (data.databases.has('kine')) throw new ProgramError('error: database "kine" already exists');
  data.addDatabase('kine').restored = parseData(dump.slice(dumpHeader.length));
};
