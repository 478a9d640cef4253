/** Finds the name under which a cluster without an owner was merged before. */
import type { ClusterAccess } from './access';
import { findConflict, isSameCluster } from './conflicts';
import type { Entry } from './document';
import { isSameLogin } from './edits';
import { markerOf } from './marker';
import type { InspectOptions } from './merge';
import { kubectlPaths, listSeparateFiles, separatePaths } from './paths';
import { KubeconfigView } from './view';

/** The cluster entries that Slipway wrote for this cluster and these credentials. */
function mergedIn(view: KubeconfigView, access: ClusterAccess): Entry[] {
  return view.all('cluster').filter((cluster) => {
    const claim = { name: cluster.name, access };
    if (!markerOf(cluster) || !isSameCluster(cluster, claim)) return false;
    const user = view.find('user', cluster.name);
    return user !== undefined && isSameLogin(user, access) && !findConflict(view, claim);
  });
}

/**
 * An entry with a different server matches only if `name` is taken or `atAnyServer` is set, so that
 * each control plane can have its own context. The merge reports any unreadable file.
 */
export async function findEarlierName(
  options: InspectOptions & { access: ClusterAccess; atAnyServer?: boolean },
): Promise<string | undefined> {
  const { name, access, env, separateFile } = options;
  const load = (files: string[]): Promise<KubeconfigView> =>
    KubeconfigView.load(files).catch(() => new KubeconfigView([]));
  const own = await load((separateFile ? separatePaths(name, env) : kubectlPaths(env)).files);
  const views = separateFile
    ? await Promise.all((await listSeparateFiles(env)).map((file) => load([file])))
    : [own];

  const isTaken = findConflict(own, options) !== undefined;
  if (!isTaken && own.find('cluster', name)) return name;
  const merged = views.flatMap((view) => mergedIn(view, access));
  const atSameServer = merged.find(({ settings }) => settings.server === access.server);
  return (atSameServer ?? (isTaken || options.atAnyServer ? merged[0] : undefined))?.name;
}
