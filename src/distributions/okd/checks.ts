import { lt } from 'semver';
import { DEFAULT_USER, runsKubernetes } from '../../spec/defaults';
import { registryMirrors, writtenLogins } from '../../spec/mirrors';
import type { ClusterSpec, MachineEntry, Problem, SpecPath } from '../../spec/model';
import { error } from '../../spec/problems';
import { isRawMap } from '../../spec/settings';
import { minorOf } from '../../spec/versions';
import { balancerKind } from '../apiServer';
import { countOf } from './installConfig';
import { zoneOf } from './network';

const OLDEST = '4.19';
const MOST_CONTROL_PLANES = 5;

type Rule = [applies: unknown, path: SpecPath, message: string];

function nodeRules({ settings, origins, path }: MachineEntry): Rule[] {
  return [
    [
      settings.image,
      origins.image ?? path,
      'OKD boots the image that its installer specifies. Remove `image`.',
    ],
    [
      settings.arch !== 'amd64',
      origins.arch ?? path,
      'Only the amd64 image of OKD can be imported into Proxmox. Change `arch`.',
    ],
    [
      settings.extraDisks.some((disk) => disk.mount),
      origins.extraDisks ?? path,
      'OKD mounts disks through a MachineConfig or a storage operator. Remove `mount`.',
    ],
  ];
}

function networkRules(spec: ClusterSpec): Rule[] {
  const { network, api, pools, okd } = spec;
  const needsAddress = pools.filter(({ role }) => runsKubernetes(role) || okd.serveDhcp);
  const lacksAddress = needsAddress.some(({ entries }) => entries.some(({ address }) => !address));
  const hasOwnBalancers = balancerKind(spec) === 'haproxy';
  return [
    [
      !balancerKind(spec),
      ['api'],
      'OKD needs a load balancer, even with one control plane, since its API starts on the bootstrap machine. Set `api.address`, with `api.haproxy` or `api.external: true`.',
    ],
    [
      Object.keys(spec.networks).length > 0,
      ['networks'],
      "Slipway gives OKD machines one NIC. Remove `networks`, and add more NICs with OKD's NMState operator.",
    ],
    [
      network.ipv6,
      ['network', 'ipv6'],
      'Slipway builds OKD with IPv4 only. Remove `network.ipv6`, or use k3s, kubeadm or Talos.',
    ],
    [
      api.hostname,
      ['api', 'hostname'],
      `OKD's API is always called api.${zoneOf(spec)}. Remove \`hostname\`.`,
    ],
    [
      lacksAddress && !network.addresses,
      ['network', 'addresses'],
      "OKD's DNS records and load balancer pools need the machines' addresses in advance. Set `network.addresses`.",
    ],
    [
      !network.gateway,
      ['network', 'gateway'],
      'OKD nodes set their own address, even with DHCP. Set `network.gateway`.',
    ],
    [
      hasOwnBalancers && network.dns.includes(api.address ?? ''),
      ['network', 'dns'],
      'The load balancers forward other DNS queries to `network.dns`, so it cannot include their own address. Use a different DNS server.',
    ],
  ];
}

function installConfigRules({ okd: { installConfig } }: ClusterSpec): Rule[] {
  const { compute, platform, controlPlane, sshKey, bootstrapInPlace } = installConfig;
  const replicas = isRawMap(controlPlane) ? controlPlane.replicas : controlPlane;
  const reserved = {
    compute,
    platform,
    'controlPlane.replicas': replicas,
    sshKey,
    bootstrapInPlace,
  };
  return Object.entries(reserved).map(([key, value]) => [
    value !== undefined,
    ['okd', 'installConfig', ...key.split('.')],
    `\`okd.installConfig.${key}\` is derived from the spec's pools and \`ssh\`. Remove it.`,
  ]);
}

function otherRules(spec: ClusterSpec): Rule[] {
  const { version, ssh, addons, mirrors } = spec;
  const controlPlanes = countOf(spec, 'control-plane');
  return [
    [
      version && lt(`${minorOf(version)}.0`, `${OLDEST}.0`),
      ['version'],
      `Slipway needs OKD ${OLDEST} or later, whose machines boot CentOS Stream CoreOS.`,
    ],
    [
      controlPlanes === 2 || controlPlanes > MOST_CONTROL_PLANES,
      ['controlPlane'],
      `OKD runs on 1 control plane, or on 3 to ${MOST_CONTROL_PLANES}.`,
    ],
    [
      ssh.user !== DEFAULT_USER && ssh.user !== 'core' && balancerKind(spec) !== 'haproxy',
      ['ssh', 'user'],
      'The only user on OKD nodes is core. Remove `user`.',
    ],
    ...(['metallb', 'proxmoxCsi'] as const).map((key): Rule => [
      addons[key],
      ['addons', key],
      `OKD's security context constraints would keep the pods of \`${key}\` from starting. Remove it, and install it yourself with the constraints that it needs.`,
    ]),
    ...writtenLogins(mirrors).map(({ registry }): Rule => [
      true,
      ['mirrors', 'registries', registry, 'username'],
      'OKD reads registry credentials from its pull secret. Add these credentials to `okd.pullSecret`, and remove `username` and `password`.',
    ]),
    ...Object.entries(registryMirrors(mirrors)).map(([name, url]): Rule => [
      !url.startsWith('https:'),
      ['mirrors', 'registries', name],
      'OKD pulls from mirrors only over HTTPS. Use an https URL, and `mirrors.caCertificates` for a CA of your own.',
    ]),
  ];
}

export function checkOkd(spec: ClusterSpec): Problem[] {
  const nodes = spec.pools
    .filter(({ role }) => runsKubernetes(role))
    .flatMap((pool) => pool.entries);
  const rules = [
    ...nodes.flatMap(nodeRules),
    ...networkRules(spec),
    ...installConfigRules(spec),
    ...otherRules(spec),
  ];
  return rules.filter(([applies]) => applies).map(([, path, message]) => error(path, message));
}
