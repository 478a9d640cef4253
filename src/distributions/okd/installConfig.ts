import { subnetOf } from '../../spec/addresses';
import { runsKubernetes } from '../../spec/defaults';
import { registryMirrors } from '../../spec/mirrors';
import type { ClusterSpec, Role } from '../../spec/model';
import { digestOf, mergeConfig } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { zoneOf } from './network';

// The installer requires a pull secret, although OKD's own images need no credentials.
const NO_PULL_SECRET = JSON.stringify({ auths: { none: { auth: btoa('none:none') } } });
const NODE_PREFIX = 23;
const POOL = { architecture: 'amd64', platform: {} };

export function countOf({ pools }: ClusterSpec, role: Role): number {
  return pools.filter((pool) => pool.role === role).flatMap((pool) => pool.entries).length;
}

/** JSON parse errors quote the secret, so they are not passed on. */
export function checkPullSecret(text: string): string {
  try {
    const secret = JSON.parse(text) as { auths: object };
    if (Object.keys(secret.auths).length > 0) return JSON.stringify(secret);
  } catch {
    // Refused below.
  }
  throw new SlipwayError(
    '`okd.pullSecret` is not a valid pull secret. It must be JSON with an "auths" entry.',
    {
      hint: 'Use the file exactly as Red Hat provides it, or remove `pullSecret`.',
    },
  );
}

function machineNetworks({ pools, network }: ClusterSpec): string[] {
  const entries = pools.filter(({ role }) => runsKubernetes(role)).flatMap((pool) => pool.entries);
  const subnets = entries.flatMap(({ address = network.addresses?.first, prefix }) => {
    const length = prefix ?? network.addresses?.prefix;
    return address && length ? subnetOf(address, length) : [];
  });
  return [...new Set(subnets)];
}

function mirrorSettings(spec: ClusterSpec): object {
  const { httpProxy, noProxy, caCertificates } = spec.mirrors;
  const sources = Object.entries(registryMirrors(spec.mirrors)).map(([source, url]) => {
    return { source, mirrors: [url.replace(/^https:\/\/|\/$/g, '')] };
  });
  return {
    proxy: httpProxy && {
      httpProxy,
      httpsProxy: httpProxy,
      noProxy: [`.${zoneOf(spec)}`, ...noProxy].join(','),
    },
    ...(caCertificates.length > 0 && {
      additionalTrustBundle: caCertificates.map((pem) => `${pem.trim()}\n`).join(''),
      additionalTrustBundlePolicy: 'Always',
    }),
    imageDigestSources: sources.length > 0 ? sources : undefined,
  };
}

export function installConfig(
  spec: ClusterSpec,
  { publicKey, pullSecret = NO_PULL_SECRET }: { publicKey: string; pullSecret?: string },
): Record<string, unknown> {
  const { name, network, ssh, okd } = spec;
  const ours = {
    apiVersion: 'v1',
    metadata: { name },
    baseDomain: network.domain,
    controlPlane: { ...POOL, name: 'master', replicas: countOf(spec, 'control-plane') },
    // `replicas` counts only the workers that the cluster provisions itself.
    compute: [{ ...POOL, name: 'worker', replicas: 0 }],
    networking: {
      networkType: 'OVNKubernetes',
      clusterNetwork: [{ cidr: network.podCidr, hostPrefix: NODE_PREFIX }],
      serviceNetwork: [network.serviceCidr],
      machineNetwork: machineNetworks(spec).map((cidr) => ({ cidr })),
    },
    platform: { none: {} },
    ...mirrorSettings(spec),
    sshKey: [publicKey, ...ssh.authorizedKeys].map((key) => key.trim()).join('\n'),
    pullSecret,
  };
  return mergeConfig(ours, okd.installConfig);
}

/** The two routers need a worker each. A single control plane runs the cluster's only router. */
export function reservesControlPlanes(spec: ClusterSpec): boolean {
  return countOf(spec, 'worker') > 1 && countOf(spec, 'control-plane') > 1;
}

/** A digest of everything that the Ignition files depend on, except the secrets. */
export function settingsDigest(spec: ClusterSpec): string {
  const hasPullSecret = spec.okd.pullSecret !== undefined;
  return digestOf([
    installConfig(spec, { publicKey: '' }),
    hasPullSecret,
    reservesControlPlanes(spec),
  ]);
}
