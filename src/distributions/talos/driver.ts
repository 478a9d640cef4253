/** Talos has no shell. Each machine boots with its whole config, and talosctl does the rest. */
import { readGuestKubeconfig } from '../../kubernetes/kubeconfig/access';
import { imageFileOf } from '../../spec/settings';
import { toYaml } from '../../support/config';
import type { Distribution } from '../distribution';
import { ciliumIfChosen } from '../podNetwork';
import { talosBackup } from './backup';
import { awaitConfigured, bootstrap } from './bootstrap';
import { checkMachineConfigs } from './configCheck';
import { talosDescriptor } from './descriptor';
import { checkExtensions, checkTalosRelease, newestTalos, talosImage } from './image';
import { talosMedia } from './machineConfig';
import { addTalosNeeds } from './needs';
import { patchesFor, userPatches } from './patches';
import { recoverSecrets } from './recover';
import { talosRestore } from './restore';
import { talosSecrets } from './secrets';
import { mergeTalosconfig, removeTalosconfig, talosconfigCertificate } from './talosconfig';
import { talosctlFor, withNode } from './talosctl';
import { talosLifecycle } from './lifecycle';

// Talos mounts the cgroups itself, and lets no pod load kernel modules.
export const CILIUM_VALUES = {
  cgroup: { autoMount: { enabled: false }, hostRoot: '/sys/fs/cgroup' },
  securityContext: {
    capabilities: {
      ciliumAgent:
        'CHOWN KILL NET_ADMIN NET_RAW IPC_LOCK SYS_ADMIN SYS_RESOURCE DAC_OVERRIDE FOWNER SETGID SETUID'.split(
          ' ',
        ),
      cleanCiliumState: ['NET_ADMIN', 'SYS_ADMIN', 'SYS_RESOURCE'],
    },
  },
};

export const talos: Distribution = {
  ...talosDescriptor,
  backup: talosBackup,
  restore: talosRestore,
  // Talos disables anonymous requests, so a load balancer can only check that the port is open.
  healthPath: undefined,

  releases: {
    newest: newestTalos,
    check: checkTalosRelease,
    checkImage: checkExtensions,
  },

  // Each machine is called with the talosctl version that matches its Talos version.
  tools: ({ version, runningVersions = [] }) => [version, ...runningVersions].map(talosctlFor),
  addNeeds: addTalosNeeds,
  lifecycle: talosLifecycle,
  secrets: { ...talosSecrets, recover: recoverSecrets },
  ownConfig: {
    merge: mergeTalosconfig,
    remove: removeTalosconfig,
    certificate: talosconfigCertificate,
  },
  certificates: {
    ownRotation:
      "Talos rotates its nodes' certificates itself. Each time you merge the kubeconfig, both it and the talosconfig get new client certificates.",
  },
  whyNoPatching: 'Talos has no packages to update. Raise `version` and apply.',

  bootLog: {
    async read(node, activity) {
      const text = await withNode(node, activity, (call) => call('dmesg'));
      // Without the address, facility and time, a line is the same as on the console.
      return text
        .trimEnd()
        .split('\n')
        .map((line) => line.replace(/^.*?\[\d{4}-[^\]]+\]: /, ''));
    },
    end: /boot sequence: done|machine is running and ready/,
  },

  rawSettings: userPatches,

  notes({ spec }) {
    const notes: string[] = [];
    if (!talosSecrets.inSpec?.(spec))
      notes.push(
        "The cluster's secrets are stored in ~/.slipway/talos, or under SLIPWAY_HOME. Back them up with Export Cluster Secrets or `slipway secrets export`. Without a copy, you can recover them only with a talosconfig and a running control-plane node.",
      );
    if (!spec.api.address)
      notes.push(
        'Without `api.address`, you cannot add control planes to this Talos cluster later.',
      );
    return notes;
  },

  system: (cluster, machine) => ({
    type: 'vm',
    image: imageFileOf(machine.entry.settings) ?? talosImage(cluster, machine.entry.settings.arch),
    holdsSecrets: true,
    joinsAtBoot: true,
    // Upstream warns that bootstrapping hangs on the "single" controller. Talos has no ballooning.
    hardware: { scsihw: 'virtio-scsi-pci', balloon: 0 },
    preview: () => [],
    makeBootMedia: (bootInputs) => talosMedia(cluster, machine, bootInputs),
    awaitFirstBoot: awaitConfigured,
    releaseBootMedia: async () => {},
  }),

  // The rest of the config is talosctl's own, and holds the secrets.
  preview: (cluster, machine) => [
    { path: 'patches.yaml', content: patchesFor(cluster, machine).map(toYaml).join('---\n') },
  ],

  checkConfigs: checkMachineConfigs,

  async shutDown(node, activity) {
    await withNode(node, activity, (call) => call('shutdown', '--force', '--wait=false'));
  },

  init: (_cluster, node, activity) => bootstrap(node, activity),

  // A node joins by itself, with the secrets in its config.
  join: async () => {},

  async readAccess(node, activity) {
    const text = await withNode(node, activity, (call) => call('kubeconfig', '-'));
    return readGuestKubeconfig(text, node.record.name);
  },

  // KubePrism runs on every node, and forwards to a healthy API server.
  addons: ({ spec }) =>
    ciliumIfChosen(spec, { apiHost: 'localhost', apiPort: 7445, values: CILIUM_VALUES }),
};
