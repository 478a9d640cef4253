/**
 * The inputs of a record's digests. These shapes are a stored format: Slipway changes or reports a
 * machine whose digest differs from the spec's. Every field is therefore listed explicitly, and a
 * new field must be `undefined` for every spec that an earlier release accepted.
 */
import { registryLogins, registryMirrors } from '../spec/mirrors';
import type {
  ClusterSpec,
  ExtraDisk,
  Image,
  MachineSettings,
  Mirrors,
  SecretReference,
} from '../spec/model';
import { isEmbeddedSecret, SECRET_KEY } from '../spec/secrets';
import { directSubnets, networkOf } from '../spec/networks';
import { digestOf } from '../support/config';

export function secretInput(secret: SecretReference | undefined): unknown {
  if (!secret) return undefined;
  if ('sops' in secret) return { sops: secret.sops, key: secret.key };
  return 'env' in secret ? { env: secret.env } : { file: secret.file };
}

function imageInput(image: Image | undefined): unknown {
  if (!image) return undefined;
  if ('template' in image) return { template: image.template };
  if ('file' in image) return { file: image.file };
  const { algorithm, value } = image.checksum;
  return { url: image.url, checksum: { algorithm, value } };
}

/** Each setting that a machine gets at its first boot, and how a message names it. */
export const FIRST_BOOT_SETTINGS = {
  packages: '`packages`',
  cloudInit: '`cloudInit`',
  image: '`image`',
  extraDisks: '`extraDisks`',
  pci: '`pci`',
  gateway: '`network.gateway`',
  ipv6Gateway: '`network.ipv6.gateway`',
  dns: '`network.dns`',
  domain: '`network.domain`',
  mtu: '`network.mtu`',
  user: '`ssh.user`',
  password: '`ssh.password`',
  aptProxy: '`mirrors.aptProxy`',
  httpProxy: '`mirrors.httpProxy`',
  caCertificates: '`mirrors.caCertificates`',
  registries: '`mirrors.registries`',
  downloads: '`mirrors.downloads`',
  registryLogins: 'the credentials in `mirrors.registries`',
  noProxy: '`mirrors.noProxy`',
  apt: '`mirrors.apt`',
  joining: 'the settings for joining the cluster',
};

export type FirstBootSetting = keyof typeof FIRST_BOOT_SETTINGS;
export type FirstBootInput = Record<FirstBootSetting, unknown>;

/** The first release had none of these, so its machines are known to lack them. */
export const LATER_SETTINGS: FirstBootSetting[] = [
  'registryLogins',
  'noProxy',
  'apt',
  'ipv6Gateway',
];

/** Includes the reference to each password, but never the password itself. */
function loginsInput(mirrors: Mirrors): unknown {
  const logins = registryLogins(mirrors).map(({ host, username, password }) => {
    const reference = isEmbeddedSecret(password) ? password[SECRET_KEY] : undefined;
    return { host, username, password: secretInput(reference) };
  });
  return logins.length > 0 ? logins : undefined;
}

function disksInput(disks: ExtraDisk[]): unknown {
  return disks.map(({ sizeGiB, storage, mount }) => ({ sizeGiB, storage, mount }));
}

export function extraDisksDigest(disks: ExtraDisk[]): string {
  return digestOf(disksInput(disks));
}

/** `joining` holds the distribution's raw settings that a node uses only when it joins. */
export function firstBootInput(
  spec: ClusterSpec,
  settings: MachineSettings,
  joining: unknown,
): FirstBootInput {
  const { ssh, mirrors } = spec;
  const network = networkOf(spec, settings);
  const noProxy = [...directSubnets(spec), ...mirrors.noProxy];
  return {
    packages: settings.packages,
    cloudInit: settings.cloudInit,
    image: imageInput(settings.image),
    extraDisks: disksInput(settings.extraDisks),
    pci: settings.pci,
    gateway: network.gateway,
    ipv6Gateway: network.ipv6?.gateway,
    dns: network.dns,
    domain: network.domain,
    mtu: network.mtu,
    user: ssh.user,
    password: secretInput(ssh.password),
    aptProxy: mirrors.aptProxy,
    httpProxy: mirrors.httpProxy,
    caCertificates: mirrors.caCertificates,
    registries: registryMirrors(mirrors),
    downloads: mirrors.downloads,
    registryLogins: loginsInput(mirrors),
    noProxy: noProxy.length > 0 ? noProxy : undefined,
    apt: mirrors.apt && { url: mirrors.apt, security: mirrors.aptSecurity },
    joining,
  };
}

export function firstBootDigest(input: FirstBootInput): string {
  const { aptProxy, httpProxy, caCertificates, registries, downloads, ...others } = input;
  const mirrors = { aptProxy, httpProxy, caCertificates, registries, downloads };
  return digestOf({ ...others, mirrors });
}

/** A setting that is not set has no digest. */
export function digestOfEach(input: FirstBootInput): Record<string, string> {
  const given = Object.entries(input).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, digestOf(value)]));
}

export function labelsAndTaintsDigest({ labels, taints }: MachineSettings): string {
  return digestOf({
    labels,
    taints: taints.map(({ key, value, effect }) => ({ key, value, effect })),
  });
}

export function authorizedKeysDigest({ ssh }: ClusterSpec): string {
  return digestOf(ssh.authorizedKeys.toSorted());
}
