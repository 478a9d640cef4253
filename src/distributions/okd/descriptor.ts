import * as z from 'zod';
import type { CheckContext } from '../../spec/checks/context';
import { checkReserved, use, type Reserved } from '../../spec/checks/rawConfigs';
import { size } from '../../spec/defaults';
import type { Problem, RawConfig, SecretReference } from '../../spec/model';
import { error } from '../../spec/problems';
import type { Read } from '../../spec/read';
import { toSecret } from '../../spec/secrets';
import { choice, flag, optional } from '../../spec/schema/builders';
import { kubernetesConfig } from '../../spec/schema/kubernetes';
import { machine } from '../../spec/schema/machines';
import { secret } from '../../spec/schema/values';
import type { Descriptor } from '../descriptor';
import { checkOkd } from './checks';

interface OkdSettings {
  pullSecret?: SecretReference;
  ignition: 'drive' | 'fw_cfg';
  serveDhcp: boolean;
  installConfig: RawConfig;
}

declare module '../../spec/model' {
  interface ClusterSpec {
    okd: OkdSettings;
  }
}

const section = z.strictObject({
  pullSecret: optional(secret, 'A Red Hat pull secret. OKD installs without one.'),
  ignition: optional(
    choice(['drive', 'fw_cfg']),
    'How machines get their Ignition config: on an uploaded drive, or from a file on the host, which requires SSH access to the host.',
    'drive',
  ),
  serveDhcp: optional(
    flag,
    "Whether the `api.haproxy` machines serve DHCP for the cluster's machines. The network must then have no other DHCP server.",
    false,
  ),
  bootstrap: optional(machine, 'The bootstrap machine, which exists only during the installation.'),
  installConfig: optional(kubernetesConfig, 'Merged into `install-config.yaml`.'),
});

type Written = Read<typeof section>;

const VERSION = /^[4-9]\.\d+(\.\d+-okd-scos\.(ec\.)?\d+)?$/;

const RESERVED: Reserved = {
  baseDomain: use('network.domain'),
  'metadata.name': use('name'),
  pullSecret: use('okd.pullSecret'),
  'networking.clusterNetwork': use('network.podCidr'),
  'networking.serviceNetwork': use('network.serviceCidr'),
};

function* checkFile({ file, failures }: CheckContext, written: Written): Generator<Problem> {
  if (!file.network?.domain && !failures.touch(['network', 'domain'])) {
    const message =
      'network.domain is required for okd, because its DNS names are under <name>.<domain>.';
    yield error(['network', 'domain'], message);
  }
  const { address, haproxy, external } = file.api ?? {};
  if (haproxy || failures.touch(['api', 'haproxy'], ['api', 'external'])) return;
  if (address && !external) {
    const message =
      'api needs haproxy or "external: true" for okd, because Slipway cannot run a virtual IP on OKD nodes.';
    yield error(['api'], message);
  }
  if (written.serveDhcp) {
    yield error(
      ['okd', 'serveDhcp'],
      'okd.serveDhcp needs api.haproxy, because the HAProxy machines run the DHCP server.',
    );
  }
}

export const okdDescriptor: Descriptor = {
  name: 'okd',
  title: 'OKD',
  summary: "OpenShift's community edition, with a web console. Each control plane needs 16 GiB",
  newSpecNeeds: { domain: true, balancer: true },
  olderMinors: ['4.22', '4.21'],
  section: optional(section, 'Settings for OKD.'),
  resolve: (written: Written): OkdSettings => ({
    pullSecret: toSecret(written.pullSecret),
    ignition: written.ignition ?? 'drive',
    serveDhcp: written.serveDhcp ?? false,
    installConfig: written.installConfig ?? {},
  }),
  versions: {
    default: '5.0.0-okd-scos.6',
    spell: (version) => (VERSION.test(version) ? version : undefined),
  },
  podNetwork: {
    podCidr: '10.128.0.0/14',
    serviceCidr: '172.30.0.0/16',
    nodePrefix: 23,
    isBuiltIn: true,
  },
  nodes: {
    minimum: { controlPlane: size(4, 16384, 100), worker: size(2, 8192, 100) },
    defaultsToMinimum: true,
    ownSystem: { cpuLevel: 'v3' },
  },
  bootstrapKey: 'bootstrap',
  servesDhcp: ({ serveDhcp = false }: Written) => serveDhcp,
  checkSection: ({ spec }) =>
    checkReserved(spec.okd.installConfig, ['okd', 'installConfig'], RESERVED),
  checkFile,
  check: checkOkd,
  secretReferences: ({ okd }) => [[['okd', 'pullSecret'], okd.pullSecret]],
  units: () => ['kubelet'],
};
