import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { registerSchematic, talosExtensions, talosImageAt, talosVersions } from './imageFactory';
import { coreOsDiskBytes, coreOsPlatformAt, okdReleases } from './okdReleases';

export interface InternetFile {
  body: Buffer;
  /** For a disk image: the size of the disk inside it. */
  virtualSizeBytes?: number;
}

/** The files that the simulated world can download. */
export interface Internet {
  lookUp(url: string): InternetFile | undefined;
  /** Throws when the site rejects the request body. */
  post?(url: string, body: string): InternetFile | undefined;
}

const debianReleases: Record<string, number> = { bookworm: 12, trixie: 13 };
const debianDiskBytes = 3 * 1024 ** 3;
const ubuntuDiskBytes = 3.5 * 1024 ** 3;
const talosDiskBytes = 4.25 * 1024 ** 3;
const architectures = ['amd64', 'arm64'];

/** The system containers under http://download.proxmox.com/images/system/. */
export const containerTemplates = [
  'alpine-3.22-default_20250617_amd64.tar.xz',
  'debian-12-standard_12.12-1_amd64.tar.zst',
  'debian-13-standard_13.1-2_amd64.tar.zst',
  'ubuntu-24.04-standard_24.04-2_amd64.tar.zst',
];

/** The newest patch release of each Kubernetes minor version. */
const newestPatches: Record<string, number> = {
  30: 14,
  31: 14,
  32: 11,
  33: 7,
  34: 3,
  35: 0,
  36: 4,
  37: 1,
  38: 0,
};
const stableMinor = '37';
/** The apt repositories of earlier minor versions have an expired copy of the signing key. */
const oldestMaintainedMinor = 33;

function text(content: string): InternetFile {
  return { body: Buffer.from(content) };
}

function sumLine(algorithm: string, name: string, file: InternetFile, gap = '  '): string {
  return `${createHash(algorithm).update(file.body).digest('hex')}${gap}${name}\n`;
}

function debianImageNames(codename: string): string[] {
  const release = debianReleases[codename];
  if (release === undefined) return [];
  return ['generic', 'genericcloud'].flatMap((variant) =>
    architectures.map((arch) => `debian-${release}-${variant}-${arch}.qcow2`),
  );
}

function diskImage(name: string, virtualSizeBytes: number): InternetFile {
  const header = Buffer.alloc(32);
  header.write('QFI\xfb\0\0\0\x03', 'latin1');
  header.writeBigUInt64BE(BigInt(virtualSizeBytes), 24);
  return { body: Buffer.concat([header, Buffer.from(`simulated ${name}\n`)]), virtualSizeBytes };
}

function ubuntuFile(release: string, name: string): InternetFile | undefined {
  const images = architectures.map((arch) => `${release}-server-cloudimg-${arch}.img`);
  if (images.includes(name)) return diskImage(name, ubuntuDiskBytes);
  if (name !== 'SHA256SUMS') return undefined;
  // Ubuntu marks each name with sha256sum's asterisk for binary mode.
  return text(
    images
      .map((image) => sumLine('sha256', image, diskImage(image, ubuntuDiskBytes), ' *'))
      .join(''),
  );
}

function kineFile(tag: string, name: string): InternetFile | undefined {
  for (const arch of architectures) {
    const binary = text(`simulated kine ${tag} ${arch}\n`);
    if (name === `kine-${arch}`) return binary;
    if (name === `sha256sum-${arch}.txt`) return text(sumLine('sha256', `kine-${arch}`, binary));
  }
  return undefined;
}

function containerTemplate(name: string): InternetFile | undefined {
  return containerTemplates.includes(name) ? text(`simulated ${name}\n`) : undefined;
}

function debianFile(codename: string, name: string): InternetFile | undefined {
  const images = debianImageNames(codename);
  if (images.includes(name)) return diskImage(name, debianDiskBytes);
  if (name !== 'SHA512SUMS' || images.length === 0) return undefined;
  return text(
    images.map((image) => sumLine('sha512', image, diskImage(image, debianDiskBytes))).join(''),
  );
}

function k3sFile(tag: string, name: string): InternetFile | undefined {
  const [, minor = '', patch] = /^v1\.(\d+)\.(\d+)\+k3s1$/.exec(tag) ?? [];
  if (!patchesOf(minor).includes(Number(patch))) return undefined;
  const binaries: Record<string, string> = { amd64: 'k3s', arm64: 'k3s-arm64' };
  for (const [arch, binaryName] of Object.entries(binaries)) {
    const binary = text(`simulated k3s ${tag} ${arch}\n`);
    if (name === binaryName) return binary;
    if (name !== `sha256sum-${arch}.txt`) continue;
    const images = sumLine('sha256', `k3s-airgap-images-${arch}.tar`, text(`images ${tag}`));
    return text(images + sumLine('sha256', binaryName, binary));
  }
  return undefined;
}

function patchesOf(minor: string): number[] {
  return Array.from({ length: (newestPatches[minor] ?? -1) + 1 }, (_, patch) => patch);
}

function kubernetesArchiveFile(minor: string, name: string): InternetFile | undefined {
  if (!(minor in newestPatches)) return undefined;
  if (name === 'Release.key')
    return signingKey('Kubernetes', Number(minor) < oldestMaintainedMinor);
  if (name.endsWith('.deb')) return text(`simulated ${name}\n`);
  const index = kubernetesIndex(minor);
  if (name === 'Packages') return index;
  return text(`SHA256:\n ${sumLine('sha256', 'Packages', index, ` ${index.body.length} `)}`);
}

function kubernetesIndex(minor: string): InternetFile {
  const packages = [
    ['cri-tools', `1.${minor}.0`],
    ['kubernetes-cni', '1.7.1'],
    ...['kubeadm', 'kubectl', 'kubelet'].flatMap((program) =>
      patchesOf(minor).map((patch) => [program, `1.${minor}.${patch}`]),
    ),
  ];
  const stanzas = packages.flatMap(([program, version]) =>
    architectures.map((arch) => {
      const file = `${arch}/${program}_${version}-1.1_${arch}.deb`;
      const sum = createHash('sha256').update(`simulated ${file}\n`).digest('hex');
      const depends =
        program === 'kubelet' ? 'Depends: iptables (>= 1.4.21), kubernetes-cni\n' : '';
      return `Package: ${program}\nVersion: ${version}-1.1\nArchitecture: ${arch}\n${depends}Filename: ${file}\nSHA256: ${sum}\n`;
    }),
  );
  return text(stanzas.join('\n'));
}

function newestRelease(minor: string): string | undefined {
  const patch = newestPatches[minor];
  return patch === undefined ? undefined : `v1.${minor}.${patch}`;
}

function k3sChannels(): InternetFile {
  const channel = (id: string, minor: string): object => ({
    id,
    type: 'channel',
    name: id,
    latest: `${newestRelease(minor)}+k3s1`,
  });
  const minors = Object.keys(newestPatches).map((minor) => channel(`v1.${minor}`, minor));
  return text(
    JSON.stringify({ type: 'collection', data: [channel('stable', stableMinor), ...minors] }),
  );
}

function signingKey(owner: string, isExpired = false): InternetFile {
  const key = Buffer.from(`simulated key of ${owner}`).toString('base64');
  const comment = isExpired ? 'Comment: expired\n' : '';
  return text(
    `-----BEGIN PGP PUBLIC KEY BLOCK-----\n${comment}\n${key}\n-----END PGP PUBLIC KEY BLOCK-----\n`,
  );
}

function coreOsImage(url: string): InternetFile | undefined {
  const platform = coreOsPlatformAt(url);
  const image = platform && diskImage(platform, coreOsDiskBytes);
  return image && url.endsWith('.gz') ? { body: gzipSync(image.body) } : image;
}

type Site = [hostAndPath: RegExp, serve: (...groups: string[]) => InternetFile | undefined];

const sites: Site[] = [
  [/^cloud\.debian\.org\/images\/cloud\/(\w+)\/latest\/([^/]+)$/, debianFile],
  [/^github\.com\/k3s-io\/k3s\/releases\/download\/(v1\.\d+\.\d+\+k3s\d+)\/([^/]+)$/, k3sFile],
  [/^github\.com\/k3s-io\/kine\/releases\/download\/(v0\.\d+\.\d+)\/([^/]+)$/, kineFile],
  [/^cloud-images\.ubuntu\.com\/(noble)\/current\/([^/]+)$/, ubuntuFile],
  [
    /^cloud-images\.ubuntu\.com\/releases\/(?:noble|24\.04)\/release\/([^/]+)$/,
    (name) => ubuntuFile('ubuntu-24.04', name),
  ],
  [/^download\.proxmox\.com\/images\/system\/([^/]+)$/, containerTemplate],
  [/^update\.k3s\.io\/v1-release\/channels$/, k3sChannels],
  [
    /^dl\.k8s\.io\/release\/stable(?:-1\.(\d+))?\.txt$/,
    (minor = stableMinor) => {
      const release = newestRelease(minor);
      return release === undefined ? undefined : text(release);
    },
  ],
  [
    /^pkgs\.k8s\.io\/core:\/stable:\/v1\.(\d+)\/deb\/(Release\.key|InRelease|Packages|\w+\/[^/]+\.deb)$/,
    kubernetesArchiveFile,
  ],
  [/^download\.docker\.com\/linux\/(?:debian|ubuntu)\/gpg$/, () => signingKey('Docker')],
  [/^(rhcos\.mirror\.openshift\.com\/.+)$/, coreOsImage],
  [
    /^updates\.okd\.io\/api\/updates\/graph$/,
    () => text(JSON.stringify({ nodes: okdReleases.map((version) => ({ version })) })),
  ],
  [/^factory\.talos\.dev\/versions$/, () => text(JSON.stringify(talosVersions))],
  [
    /^factory\.talos\.dev\/version\/[^/]+\/extensions\/official$/,
    () => text(JSON.stringify(talosExtensions.map((name) => ({ name })))),
  ],
  [
    /^(factory\.talos\.dev\/image\/.+)$/,
    (url) => talosImageAt(url) && diskImage(url, talosDiskBytes),
  ],
];

function hostAndPathOf(url: string): string | undefined {
  try {
    const { host, pathname } = new URL(url);
    return host + decodeURIComponent(pathname);
  } catch {
    return undefined;
  }
}

export function lookUp(url: string): InternetFile | undefined {
  const hostAndPath = hostAndPathOf(url) ?? '';
  for (const [pattern, serve] of sites) {
    const match = pattern.exec(hostAndPath);
    if (match) return serve(...match.slice(1));
  }
  return undefined;
}

function post(url: string, body: string): InternetFile | undefined {
  if (hostAndPathOf(url) !== 'factory.talos.dev/schematics') return undefined;
  return text(JSON.stringify({ id: registerSchematic(body) }));
}

export const internet: Internet = { lookUp, post };
