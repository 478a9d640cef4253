import { SlipwayError } from '../../support/errors';
import { withLocks } from './lock';
import { kubectlPaths, type Environment } from './paths';
import { KubeconfigView } from './view';

/** Works like `kubectl config use-context`. */
export function switchContext(name: string, env: Environment): Promise<void> {
  const { files, target } = kubectlPaths(env);
  return withLocks(files, {}, async () => {
    const view = await KubeconfigView.load(files);
    if (!view.find('context', name)) {
      throw new SlipwayError(`There is no context "${name}" in ${files.join(', ')}.`, {
        hint: 'Merge the kubeconfig of the cluster first.',
      });
    }
    if (view.currentContext !== name) view.document(target).setCurrentContext(name);
    await view.save();
  });
}
