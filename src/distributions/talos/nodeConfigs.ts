/** A node's machine config as one map: the main document's keys, and other documents by kind. */
import { MASKED } from '../../machines/system';
import type { RawConfig } from '../../spec/model';
import { readClusterSecrets } from '../keptSecrets';
import { documentsIn, type NodeConfigs } from '../nodeConfigs';
import { generateConfig } from './generate';
import { patchesFor, valueAt } from './patches';
import { READ_CONFIG } from './reconfiguration';
import { talosSecrets } from './secrets';
import { withNode } from './talosctl';

const NAME = 'the machine config';

// `talosctl upgrade-k8s` writes these.
const IMAGES = [
  ...['apiServer', 'controllerManager', 'scheduler', 'proxy'].map(
    (part) => `cluster.${part}.image`,
  ),
  'machine.kubelet.image',
];

/** Replaces a secret where talosctl requires base64, as it does for a WireGuard key. */
const STAND_IN = Buffer.from('a secret that a plan never reads').toString('base64');

export function asOneMap(text: string): RawConfig {
  const entries = documentsIn(text).flatMap(({ kind, name, ...rest }): [string, unknown][] => {
    if (typeof kind !== 'string') return Object.entries(rest);
    return [
      [typeof name === 'string' ? `${kind}/${name}` : kind, { ...rest, apiVersion: undefined }],
    ];
  });
  return Object.fromEntries(entries);
}

export const talosConfigs: NodeConfigs = {
  async read({ node, activity }) {
    const text = await withNode(node, activity, (call) => call(...READ_CONFIG));
    return [{ name: NAME, key: 'talos', content: asOneMap(text), volatileKeys: IMAGES }];
  },

  async wanted(cluster, [has], { node: { machine, record, workstation }, activity }) {
    const kept = { cluster: cluster.spec.name, id: record.secretsId ?? '' };
    const running = typeof has?.content === 'object' ? has.content : {};
    // Reuses the node's installer image, since finding another needs the Image Factory.
    const installer = valueAt(running, ['machine', 'install', 'image']);
    const patches = JSON.stringify(patchesFor(cluster, machine)).replaceAll(MASKED, STAND_IN);
    const inputs = {
      role: machine.role,
      secrets: await readClusterSecrets(talosSecrets, workstation, kept, activity),
      images: {
        installer: typeof installer === 'string' ? installer : undefined,
        kubernetes: cluster.kubernetesVersion,
      },
      patches: JSON.parse(patches) as RawConfig[],
    };
    const text = await generateConfig(cluster, inputs, workstation, activity);
    return { [NAME]: asOneMap(text.replaceAll(STAND_IN, MASKED)) };
  },
};
