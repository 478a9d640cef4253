import type { ClusterAccess } from './access';
import { KubeconfigDocument } from './document';
import { refreshEntries } from './refresh';
import { KubeconfigView } from './view';

/** A kubeconfig with only this cluster. Its entries get the same markers as in a merge. */
export function standaloneKubeconfig(name: string, owner: string, access: ClusterAccess): string {
  const document = new KubeconfigDocument(name, '');
  const view = new KubeconfigView([document]);
  document.setCurrentContext(refreshEntries(view, document, { name, owner, access }));
  return document.toString();
}
