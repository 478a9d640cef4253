/** RKE2 and k0s, simulated only as far as fetching their kubeconfig requires. */
import { createAuthority } from '../../../certificates';
import { Cluster } from '../../kubeApi/cluster';
import { adminKubeconfig, type KubeconfigNames } from '../../kubeApi/server';
import { installedVersion } from '../shell/execute';
import {
  type Process,
  type Program,
  requireRoot,
  spend,
  withoutArguments,
  withSubcommands,
} from '../shell/process';
import {
  apiPort,
  chooseAddress,
  controlPlaneLabel,
  issueServingCertificate,
  type Membership,
  runControlPlane,
  runNode,
} from './membership';

interface Distribution {
  program: string;
  /** The distribution whose API server this one behaves like. */
  like: Cluster['distribution'];
  kubeconfig: { path: string; host: string; names: KubeconfigNames };
}

const k0sKubeconfig = '/var/lib/k0s/pki/admin.conf';

async function found(distribution: Distribution, process: Process): Promise<Membership> {
  const { system, files } = process;
  const { program, like, kubeconfig } = distribution;
  const version = installedVersion(files, program) ?? '';
  const cluster = new Cluster(like, version, await createAuthority(`CN=${program}-server-ca`));
  const [name, address] = [system.hostname, chooseAddress(system, undefined)];
  const serving = await issueServingCertificate(cluster, ['localhost', '127.0.0.1', name, address]);
  const server = `https://${kubeconfig.host}:${apiPort}`;
  files.put(kubeconfig.path, await adminKubeconfig(cluster, server, kubeconfig.names), {
    mode: 0o600,
  });
  return { cluster, name, address, serving, labels: { [controlPlaneLabel]: 'true' }, taints: [] };
}

function serverOf(distribution: Distribution): Program {
  return withoutArguments(async (_args, process) => {
    const { guest } = process.system;
    requireRoot(process, 'must be run as root');
    const membership = (guest.membership ??= await found(distribution, process));
    await spend(process, 'k3sServerStart');
    runControlPlane(process, membership);
    runNode(process, membership, {
      version: membership.cluster.version,
      runtime: 'containerd://2.1.5',
      reachesApi: () => true,
      networkedAt: () => 0,
    });
  });
}

export const rke2 = withSubcommands({
  server: serverOf({
    program: 'rke2',
    like: 'k3s',
    kubeconfig: {
      path: '/etc/rancher/rke2/rke2.yaml',
      host: '127.0.0.1',
      names: { cluster: 'default', user: 'default', context: 'default' },
    },
  }),
});

export const k0s = withSubcommands({
  controller: serverOf({
    program: 'k0s',
    like: 'kubeadm',
    kubeconfig: {
      path: k0sKubeconfig,
      host: 'localhost',
      names: { cluster: 'local', user: 'user', context: 'Default' },
    },
  }),
  'kubeconfig admin': withoutArguments((_args, { system, files, stdout }) => {
    const address = chooseAddress(system, undefined);
    stdout(files.readText(k0sKubeconfig).replace('//localhost:', `//${address}:`));
  }),
});
