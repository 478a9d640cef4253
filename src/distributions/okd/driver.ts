/** OKD installs itself. Slipway boots its machines in the right order, and watches its API. */
import type { KubernetesApi } from '../../kubernetes/api';
import { MASKED } from '../../machines/system';
import type { ClusterSpec } from '../../spec/model';
import { toYaml } from '../../support/config';
import type { Cluster, ClusterNode, Distribution } from '../distribution';
import { okdBackup } from './backup';
import { awaitBootstrap, checkIgnitionFiles } from './bootstrap';
import { admitNode } from './certificateRequests';
import { withApi } from './clusterApi';
import { okdDescriptor } from './descriptor';
import { newestOkd } from './image';
import { installConfig } from './installConfig';
import { checkInstallConfig, installerFor, obtainInstallation } from './installer';
import { HEALTH_PATH, okdNetworkNeeds, zoneOf } from './network';
import { clusterOperators } from './operators';
import { accessOf, installationOf, okdSecrets } from './secrets';
import { okdSystem } from './system';
import { okdLifecycle } from './lifecycle';

const BOOTSTRAP_UNITS = ['node-image-pull', 'release-image', 'bootkube'];
const NODE_UNITS = ['machine-config-daemon-pull', 'machine-config-daemon-firstboot'];

async function withApiOf(
  cluster: Cluster,
  { workstation, record }: ClusterNode,
  work: (api: KubernetesApi) => Promise<void>,
): Promise<void> {
  await withApi(cluster, await installationOf(workstation.home, record), workstation, work);
}

function balancerNotes(spec: ClusterSpec): string[] {
  const { address, external } = spec.api;
  if (external) {
    return [
      'Before you apply, set up the DNS records and load balancer pools that this plan lists. Port 22623 serves secrets, so block access to it from other networks. You can remove the bootstrap machine from the pools after the installation.',
    ];
  }
  const zone = zoneOf(spec);
  const notes = [
    `For the web console, have your computer's DNS server forward ${zone} to ${address}, or give it one record: *.${zone} with the address ${address}.`,
  ];
  if (spec.okd.serveDhcp) {
    notes.push(
      "The load balancers serve DHCP for this cluster's machines. Their network must have no other DHCP server.",
    );
  }
  return notes;
}

export const okd: Distribution = {
  ...okdDescriptor,
  backup: okdBackup,
  certificates: {
    ownRotation: "OKD's operators rotate the cluster's certificates.",
    whyNoNewKubeconfig:
      "The installer's admin certificate is valid for ten years, and Slipway cannot issue another.",
  },
  whyNoPatching: 'OKD nodes get their OS updates with each OKD release. Raise `version` and apply.',
  healthPath: HEALTH_PATH,

  releases: {
    newest: newestOkd,
  },

  tools: ({ version }) => [installerFor(version)],
  addNeeds({ version }, needs) {
    const message = `OKD's images are listed only inside its release image, which \`openshift-install version\` prints. Copy all of ${version} with \`oc adm release mirror\`.`;
    needs.addUnknown('images', message);
  },
  secrets: okdSecrets,
  networkServices: { needs: okdNetworkNeeds, servesDns: true, balancesWorkers: true },
  setsOwnAddress: true,
  imageNeedsTools: true,
  needsHostShell: (spec) => spec.okd.ignition === 'fw_cfg',
  system: okdSystem,
  lifecycle: okdLifecycle,

  bootstrapMachine: {
    async prepare(cluster, bootInputs) {
      await obtainInstallation(cluster, bootInputs);
    },
    checkResuming: checkIgnitionFiles,
  },

  webConsole: {
    user: 'kubeadmin',
    url: (spec) => `https://console-openshift-console.apps.${zoneOf(spec)}`,
    password: async (home, record) => (await installationOf(home, record)).password,
  },

  bootLog: {
    async read({ shell, record }) {
      const units = record.role === 'bootstrap' ? BOOTSTRAP_UNITS : NODE_UNITS;
      const matches = units.flatMap((unit) => ['-u', unit]);
      const text = await shell.run(['journalctl', '--no-pager', '--quiet', ...matches]);
      return text.trimEnd().split('\n').filter(Boolean);
    },
    // A node's first boot ends when it reboots into the OS of the release.
    end: /bootkube\.service complete|(Finished|Stopped) .*Machine Config Daemon Firstboot/,
    journal: { minutes: 75 },
  },

  rawSettings: ({ okd: settings }) => ({
    installConfig: settings.installConfig,
    // The pull secret's location differs between computers, so only its presence is tracked.
    hasPullSecret: settings.pullSecret !== undefined,
  }),

  notes: ({ spec }) => [
    ...balancerNotes(spec),
    'The admin credentials cannot be recovered from an OKD cluster. They are stored in ~/.slipway/okd, or under SLIPWAY_HOME. Back them up with Export Cluster Secrets or `slipway secrets export`.',
    'You cannot change the name, domain, API address or number of control planes of an OKD cluster later.',
  ],

  preview({ spec }) {
    const config = installConfig(spec, { publicKey: "<Slipway's public key>", pullSecret: MASKED });
    return [{ path: 'install-config.yaml', content: toYaml(config) }];
  },

  checkConfigs: (cluster, _machines, workstation, activity) =>
    checkInstallConfig(cluster, workstation, activity),

  init: (cluster, node, activity) =>
    withApiOf(cluster, node, async (api) => {
      await awaitBootstrap(cluster, api, activity);
      await admitNode(api, node.machine, activity);
    }),

  join: (cluster, node, _member, activity) =>
    withApiOf(cluster, node, (api) => admitNode(api, node.machine, activity)),

  readAccess: async ({ workstation, record }) =>
    accessOf(await installationOf(workstation.home, record)),

  addons: () => [clusterOperators],
};
