/** The certificate of one control plane's API server. */
import { WORK_FOLDER } from '../../machines/preparation';
import type { Shell } from '../../machines/shell';
import type { AddressedMachine } from '../../machines/system';
import { withoutPrefix } from '../../spec/addresses';
import type { Cluster } from '../distribution';
import { initConfig } from './config';

const CONFIG = `${WORK_FOLDER}/kubeadm-certificate.yaml`;
const FILES = ['crt', 'key'].map((type) => `/etc/kubernetes/pki/apiserver.${type}`);

/** The API server reloads the new certificate by itself. */
export async function issueServingCertificate(
  cluster: Cluster,
  machine: AddressedMachine,
  shell: Shell,
): Promise<void> {
  const content = initConfig(cluster, machine, machine.ipv6 ? [withoutPrefix(machine.ipv6)] : []);
  await shell.writeFile({ path: CONFIG, content, mode: '0600' });
  // kubeadm does not replace an existing certificate.
  await shell.run(['rm', '-f', ...FILES]);
  await shell.run(['kubeadm', 'init', 'phase', 'certs', 'apiserver', '--config', CONFIG], {
    logOutput: true,
    hint: 'Fix the cause or correct the spec, then apply again.',
  });
  await shell.run(['rm', '-f', CONFIG]);
}

/**
 * kubeadm adds only a control plane's advertised address to its certificate, and `certSANs` is
 * shared by all control planes. A renewal keeps the certificate's existing names.
 */
export async function certifyIpv6(
  cluster: Cluster,
  machine: AddressedMachine,
  shell: Shell,
): Promise<void> {
  if (machine.ipv6 && machine.role === 'control-plane')
    await issueServingCertificate(cluster, machine, shell);
}
