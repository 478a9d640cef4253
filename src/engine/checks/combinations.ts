/** Refuses spec keys that conflict with other keys, instead of ignoring them. */
import { checkReleaseNames } from '../../addons/specAddons';
import { descriptorOf } from '../../distributions/descriptors';
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec, MachineEntry, Problem } from '../../spec/model';
import { error } from '../../spec/problems';
import { imageFileOf } from '../../spec/settings';
import { withoutRepeats } from '../problems';

function checkContainer({ settings, origins, path }: MachineEntry): Problem[] {
  const problems: Problem[] = [];
  // An image under `defaults` is for the VMs of a mixed cluster.
  const isForVms = origins.image?.[0] === 'defaults' && origins.type?.[0] !== 'defaults';
  if (settings.image && !isForVms && !imageFileOf(settings)) {
    const message =
      "`image` is for VMs: containers are created from Proxmox's Debian 13 template. Remove `image`, or set its `file` to a vztmpl volume.";
    problems.push(error(origins.image ?? path, message));
  }
  if (settings.extraDisks.some((disk) => !disk.mount)) {
    problems.push(
      error(
        origins.extraDisks ?? path,
        'In a container, every entry in `extraDisks` needs a `mount`. Add the missing `mount`.',
      ),
    );
  }
  return problems;
}

function checkSettings(entry: MachineEntry): Problem[] {
  const { settings, origins, path } = entry;
  const problems = settings.type === 'lxc' ? checkContainer(entry) : [];
  if (
    settings.type === 'vm' &&
    settings.image &&
    'file' in settings.image &&
    !imageFileOf(settings)
  ) {
    const message =
      'A VM cannot be created from a container template. Set `file` to an import volume, or set this `image` only on pools of containers.';
    problems.push(error(origins.image ?? path, message));
  }
  if (
    settings.image &&
    'url' in settings.image &&
    /\.(gz|xz|zst|bz2|zip)$/.test(new URL(settings.image.url).pathname)
  ) {
    problems.push(
      error(
        origins.image ?? path,
        'Proxmox cannot decompress a disk image. Use the URL of an uncompressed qcow2, raw or vmdk file.',
      ),
    );
  }
  return problems;
}

function checkJoin(spec: ClusterSpec): Problem[] {
  const { addons, api } = spec;
  const builtIn = addons.cilium ?? addons.kubeVip ?? addons.metallb ?? addons.proxmoxCsi;
  const uses = {
    addons:
      builtIn ?? Object.keys({ ...addons.secrets, ...addons.charts })[0] ?? addons.manifests[0],
    api: api.address ?? api.hostname,
    datastore: datastoreKind(spec),
  };
  return Object.entries(uses)
    .filter(([, use]) => use !== undefined)
    .map(([key]) =>
      error(
        [key],
        `\`${key}\` would configure the cluster in \`join\`, which Slipway does not manage. Leave out \`${key}\` while the spec has \`join\`.`,
      ),
    );
}

const RESERVED_LABEL = /^([^/]+\.)?(kubernetes|k8s)\.io\//;
const KUBELET_LABEL =
  /^(([^/]+\.)?(node|kubelet)\.kubernetes\.io\/|topology\.kubernetes\.io\/(region|zone)$)/;

/** With `join` the kubelet sets the labels, and it refuses to start with a restricted label. */
function checkJoinLabels({ settings, origins, path }: MachineEntry): Problem[] {
  return Object.keys(settings.labels)
    .filter((key) => RESERVED_LABEL.test(key) && !KUBELET_LABEL.test(key))
    .map((key) =>
      error(
        origins.labels ?? path,
        `With \`join\`, a node cannot give itself the label ${key}. Remove the label from the spec, and set it with kubectl.`,
      ),
    );
}

export function checkCombinations(spec: ClusterSpec): Problem[] {
  const entries = spec.pools.flatMap((pool) => pool.entries);
  return withoutRepeats([
    ...(descriptorOf(spec.distribution).check?.(spec) ?? []),
    ...(spec.join ? [...checkJoin(spec), ...entries.flatMap(checkJoinLabels)] : []),
    ...checkReleaseNames(spec),
    ...entries.flatMap(checkSettings),
  ]);
}
