/**
 * What goes into the digests of a record. These shapes are a stored format: a machine whose digest
 * differs from the spec's is changed or reported. So every field is named here, and one that is
 * added must be `undefined` for each spec that an earlier release accepted.
 */
import type { ClusterSpec, Image, MachineSettings, Mirrors, SecretReference } from '../spec/model';
import { digestOf } from '../support/config';

export function secretInput(secret: SecretReference | undefined): unknown {
  if (!secret) return undefined;
  return 'env' in secret ? { env: secret.env } : { file: secret.file };
}

function imageInput(image: Image | undefined): unknown {
  if (!image) return undefined;
  if ('template' in image) return { template: image.template };
  const { algorithm, value } = image.checksum;
  return { url: image.url, checksum: { algorithm, value } };
}

function mirrorsInput(mirrors: Mirrors): unknown {
  const { aptProxy, httpProxy, caCertificates, registries, downloads } = mirrors;
  return { aptProxy, httpProxy, caCertificates, registries, downloads };
}

/** Each first-boot setting's name in the digest, and how a message names it. */
export const FIRST_BOOT_SETTINGS = {
  packages: '`packages`',
  cloudInit: '`cloudInit`',
  image: '`image`',
  extraDisks: '`extraDisks`',
  pci: '`pci`',
  gateway: '`network.gateway`',
  dns: '`network.dns`',
  domain: '`network.domain`',
  mtu: '`network.mtu`',
  user: '`ssh.user`',
  password: '`ssh.password`',
  mirrors: '`mirrors`',
  joining: 'the settings for joining the cluster',
};

/** `joining` holds the distribution's raw settings that a node uses only when it joins. */
export function firstBootDigests(
  { network, ssh, mirrors }: ClusterSpec,
  settings: MachineSettings,
  joining: unknown,
): { firstBoot: string; firstBootSettings: Record<string, string> } {
  const input: Record<keyof typeof FIRST_BOOT_SETTINGS, unknown> = {
    packages: settings.packages,
    cloudInit: settings.cloudInit,
    image: imageInput(settings.image),
    extraDisks: settings.extraDisks.map(({ sizeGiB, storage, mount }) => {
      return { sizeGiB, storage, mount };
    }),
    pci: settings.pci,
    gateway: network.gateway,
    dns: network.dns,
    domain: network.domain,
    mtu: network.mtu,
    user: ssh.user,
    password: secretInput(ssh.password),
    mirrors: mirrorsInput(mirrors),
    joining,
  };
  const each = Object.entries(input)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, digestOf(value)] as const);
  return { firstBoot: digestOf(input), firstBootSettings: Object.fromEntries(each) };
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
