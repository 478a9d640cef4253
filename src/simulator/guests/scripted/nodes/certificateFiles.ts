/** The certificates on a node's disk. One certificate represents all those issued together. */
import { X509Certificate } from 'node:crypto';
import { type Certificate, dayMs, reissue } from '../../../certificates';
import { serveInstead } from '../../kubeApi/server';
import type { Files } from '../files';
import type { Guest } from '../guest';

export const k3sData = '/var/lib/rancher/k3s';
export const kubeletCertificateFile = '/var/lib/kubelet/pki/kubelet-client-current.pem';
/** Copies of the certificates that running programs have loaded. A reboot clears them. */
export const loadedFolder = '/run/loaded-certificates';

const pemPattern = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n/;
const embeddedPattern = /(?<=client-certificate-data: )\S+/;

export function certificateIn(text: string): string | undefined {
  const embedded = embeddedPattern.exec(text)?.[0];
  return embedded ? Buffer.from(embedded, 'base64').toString() : pemPattern.exec(text)?.[0];
}

/** Negative if the file's certificate has expired, or if the file has no certificate. */
export function timeLeft(files: Files, path: string): number {
  const pem = certificateIn(files.readOptional(path) ?? '');
  return pem ? Date.parse(new X509Certificate(pem).validTo) - Date.now() : -1;
}

export function putKubeletCertificate(files: Files, { cert, key }: Certificate): void {
  const dated = kubeletCertificateFile.replace('current', String(Date.now()));
  files.put(dated, cert + key, { mode: 0o600 });
  files.remove(kubeletCertificateFile);
  files.link(dated, kubeletCertificateFile);
}

function filesUnder(files: Files, folder: string): string[] {
  return files.list(folder).flatMap((path) => {
    return files.stat(path)?.kind === 'directory' ? filesUnder(files, path) : [path];
  });
}

/**
 * Ages a node's certificates by `days`, on its disk and in its running programs. On kubeadm, the
 * kubelet's certificate stays valid, unless `kubelet` is set to simulate a failed rotation.
 */
export async function ageCertificates(
  guest: Guest,
  { days, kubelet = false }: { days: number; kubelet?: boolean },
): Promise<void> {
  const { files, membership } = guest;
  if (!membership) throw new Error(`${guest.hardware.name} is in no cluster.`);
  const { authority } = membership.cluster;
  const older = (pem: string): Promise<string> => reissue(authority, pem, -days * dayMs);
  const folders = ['/etc/kubernetes', '/etc/rancher/k3s', k3sData, loadedFolder];
  const paths = folders.flatMap((folder) => filesUnder(files, folder));
  for (const path of [...paths, kubeletCertificateFile]) {
    const text = files.readOptional(path) ?? '';
    const pem = certificateIn(text);
    const isKubelets = path === kubeletCertificateFile || path === `${loadedFolder}/kubelet`;
    if (!pem || pem === authority.cert || (isKubelets && !kubelet)) continue;
    const aged = await older(pem);
    const changed = embeddedPattern.test(text)
      ? text.replace(embeddedPattern, Buffer.from(aged).toString('base64'))
      : text.replace(pemPattern, aged);
    files.write(path, changed);
  }
  const { serving } = membership;
  if (serving) serveInstead(serving, { ...serving, cert: await older(serving.cert) });
}
