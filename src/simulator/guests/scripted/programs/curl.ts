import { answer } from '../../kubeApi/routes';
import { connect, download, isOnline, NetworkError, resolveLocally } from '../network';
import { answerMemberCall } from '../nodes/etcdMembers';
import { gatewayCluster, gatewaySnapshot, localEtcd } from '../nodes/snapshots';
import { type Flags, parseFlags } from '../shell/flags';
import { notSimulated, type Process, type Program, ProgramError, spend } from '../shell/process';

interface Response {
  status: number;
  body: string | Buffer;
}

const known = [
  ...['f|fail', 's|silent', 'S|show-error', 'L|location', 'k|insecure', 'o|output='],
  ...['retry=', 'connect-timeout=', 'speed-time=', 'm|max-time='],
  ...['cacert=', 'cert=', 'key=', 'data=', 'noproxy=', 'write-out='],
];
/** kubeadm allows anonymous reads of this ConfigMap. */
const clusterInfoPath = '/api/v1/namespaces/kube-public/configmaps/cluster-info';
const etcdSnapshotUrl = 'https://127.0.0.1:2379/v3/maintenance/snapshot';
const etcdReadUrl = 'https://127.0.0.1:2379/v3/kv/range';
const etcdHealthUrl = 'http://127.0.0.1:2381/health?exclude=NOSPACE';
const etcdMemberUrl = /^https:\/\/[\d.]+:2379\/v3\/cluster\/member\/(list|remove)$/;
const redirectingHosts = ['github.com', 'pkgs.k8s.io'];

function failure(code: number, message: string): ProgramError {
  return new ProgramError(`(${code}) ${message}`, code);
}

function askGuest(url: URL, flags: Flags, { system }: Process): Response {
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  try {
    const { api } = connect(system, url.hostname, port);
    if (!api || url.protocol !== 'https:') throw failure(56, 'Connection reset by peer');
    if (!flags.has('insecure')) {
      throw failure(60, 'SSL certificate problem: unable to get local issuer certificate');
    }
    const isPublic = api.cluster.distribution === 'kubeadm' && url.pathname === clusterInfoPath;
    return answer(api.cluster, { method: 'GET', url: url.pathname, isAuthenticated: isPublic });
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    throw failure(
      7,
      `Failed to connect to ${url.hostname} port ${port}: Could not connect to server`,
    );
  }
}

async function askInternet(url: URL, flags: Flags, process: Process): Promise<Response> {
  if (!isOnline(process.system) || url.hostname.endsWith('.internal')) {
    throw failure(6, `Could not resolve host: ${url.hostname}`);
  }
  if (redirectingHosts.includes(url.hostname) && !flags.has('location')) {
    return { status: 302, body: '' };
  }
  const body = download(process.system.world, url.href);
  if (!body) return { status: 404, body: 'Not Found' };
  const isProgram = body.toString().startsWith('simulated ');
  if (isProgram) await spend(process, 'download');
  return { status: 200, body };
}

/** For etcd reads and health checks, only the HTTP status is simulated. */
function askEtcd(address: string, flags: Flags, process: Process): Response | undefined {
  if (address !== etcdReadUrl && address !== etcdHealthUrl) return undefined;
  const cluster = address === etcdReadUrl ? gatewayCluster(flags, process) : localEtcd(process);
  if (!cluster) throw failure(7, 'Failed to connect to 127.0.0.1 port 2381');
  return { status: cluster.hasQuorum ? 200 : 503, body: '{}' };
}

async function transfer(flags: Flags, process: Process): Promise<void> {
  const [address = '', ...more] = flags.operands;
  if (more.length > 0) throw notSimulated('a second URL');
  if (!/^https?:/.test(address) || !URL.canParse(address)) throw failure(3, 'URL rejected');
  if (address === etcdSnapshotUrl) return process.stdout(gatewaySnapshot(flags, process));
  const memberAction = etcdMemberUrl.exec(address)?.[1];
  if (memberAction) {
    const cluster = gatewayCluster(flags, process, new URL(address).hostname);
    return process.stdout(answerMemberCall(cluster, memberAction, flags.value('data') ?? ''));
  }
  const url = new URL(address);

  // A mirror can have any address, so the simulated internet serves every URL that it can.
  const isMirrored = download(process.system.world, url.href) !== undefined;
  const { status, body } =
    askEtcd(address, flags, process) ??
    (resolveLocally(process.system, url.hostname) && !isMirrored
      ? askGuest(url, flags, process)
      : await askInternet(url, flags, process));
  if (status >= 400 && flags.has('fail')) {
    throw failure(22, `The requested URL returned error: ${status}`);
  }
  const output = flags.value('output');
  if (!output) process.stdout(body);
  else if (output !== '/dev/null') process.files.write(output, body);
  process.stdout(flags.value('write-out')?.replace('%{http_code}', String(status)) ?? '');
}

export const curl: Program = (args, process) => {
  const flags = parseFlags(args, known);
  return transfer(flags, process).catch((error: unknown) => {
    const isSilent = flags.has('silent') && !flags.has('show-error');
    if (isSilent && error instanceof ProgramError) return error.exitCode;
    throw error;
  });
};
