import { parseCertificate, type Certificate } from '../certificates';
import { findOwnedName } from './conflicts';
import { locateEntry, type InspectOptions } from './merge';
import { kubectlPaths, separatePaths } from './paths';
import { KubeconfigView } from './view';

/** The client certificate in the owner's merged entry, if there is one. */
export async function mergedCertificate(
  options: InspectOptions & { owner: string },
): Promise<Certificate | undefined> {
  const { name, separateFile } = await locateEntry(options);
  const { files } = separateFile ? separatePaths(name, options.env) : kubectlPaths(options.env);
  const view = await KubeconfigView.load(files);
  if (findOwnedName(view, { name, owner: options.owner }) !== name) return undefined;
  const user = view.find('user', name);
  const data = user?.settings['client-certificate-data'];
  if (!user || typeof data !== 'string') return undefined;
  return parseCertificate(
    { name: 'kubeconfig', renewedBy: 'slipway' },
    Buffer.from(data, 'base64').toString(),
    `The user ${name} in ${user.document.source}`,
  );
}
