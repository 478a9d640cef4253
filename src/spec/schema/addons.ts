import * as z from 'zod';
import { VOLUME_STEP_MIB } from '../../support/volumeSizes';
import { didYouMean } from '../problems';
import { flag, optional, Refusal, required, text, textJson, value, valueOrMap } from './builders';
import { kubernetesConfig } from './kubernetes';
import { chartRepository, fileUrl, localPath, pathOrUrl, proxmoxEndpoint } from './locations';
import { hostName, labelKey, labelValue, shortName, storage } from './names';
import { addressPool } from './networkValues';
import { readMiB, secret, SIZE } from './values';

const path = localPath();
const secretName = text(
  'a name of lower-case letters, digits, dots and hyphens',
  /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/,
  63,
);
const exactVersion = text('a whole version such as 1.2.3', /^v?\d+\.\d+\.\d+(-[\w.-]+)?$/, 64);

const after = optional(
  z.array(text('the name of an add-on', /^[A-Za-z\d][A-Za-z\d.-]*$/, 63)),
  'The add-ons to install before this one: names of secrets, charts and manifests, or `cilium`, `kubeVip`, `metallb` and `proxmoxCsi`.',
);

const once = optional(
  flag,
  '`true` installs it and then leaves it to Flux or Argo CD. Only `false` takes it back.',
);

const encryptedValues = z.strictObject({
  sops: required(path, 'A values file that is encrypted with SOPS, relative to the spec.'),
});

const values = {
  values: optional(kubernetesConfig, 'Values for the chart. They win over `valuesFiles`.'),
  valuesFiles: optional(
    z.array(valueOrMap(path, encryptedValues)),
    'Files of values, relative to the spec. A later file wins.',
  ),
};

const builtIn = {
  version: optional(
    exactVersion,
    "The version of the chart. Left out, a new cluster gets Slipway's default, and a running one keeps its own.",
  ),
  ...values,
  after,
};

const cilium = z.strictObject({ ...builtIn, once });

const kubeVip = z.strictObject({
  version: optional(
    exactVersion,
    "The version of kube-vip. Left out, a new cluster gets Slipway's default, and a running one keeps its own.",
  ),
});

const metallb = z.strictObject({
  addresses: optional(
    z.array(addressPool),
    'The addresses that services may get, announced on the LAN. Leave it out to bring your own pools, as for BGP.',
  ),
  ...builtIn,
  once,
});

const proxmoxCsi = z.strictObject({
  endpoint: optional(
    proxmoxEndpoint,
    "Where the cluster reaches Proxmox. Left out, the connection's address.",
  ),
  token: optional(
    secret,
    'An API token for the plugin, as `user@realm!id=secret`. Left out, Slipway makes one.',
  ),
  backup: optional(
    flag,
    "Whether Proxmox's backups of a node hold the volumes that are attached to it. Left out, they do, unless an earlier Slipway created the cluster.",
  ),
  ...builtIn,
});

const kubernetesSecret = z.strictObject({
  name: optional(secretName, 'The name of the Secret. Left out, the key of this entry.'),
  namespace: optional(shortName(63), 'Its namespace, which is created if need be.', 'default'),
  type: optional(
    text('a type such as kubernetes.io/tls', /^[A-Za-z\d][\w./-]*$/),
    'The type of the Secret.',
    'Opaque',
  ),
  labels: optional(z.record(labelKey, required(labelValue, 'A label.')), 'Labels of the Secret.'),
  data: required(
    z.record(
      text('a key of letters, digits, dots, hyphens and underscores', /^(?!\.\.|\.$)[\w.-]+$/, 253),
      required(secret, 'Where the value is.'),
    ),
    'The keys of the Secret, each with the place of its value.',
  ),
  after,
  once,
});

const chart = z.strictObject({
  repo: optional(chartRepository, 'The chart repository.'),
  chart: required(
    pathOrUrl(
      'a chart name, an oci:// address or a path',
      'oci|https?',
      (_, beside) => !beside.includes('repo'),
    ),
    'The name of the chart in `repo`, an `oci://` address, or a path relative to the spec.',
  ),
  version: optional(
    text('a chart version such as 1.2.3', /^[\^~]?v?\d[\w.+-]*$/),
    'The version of the chart. Left out, the newest.',
  ),
  namespace: optional(shortName(63), 'The namespace to install into.'),
  ...values,
  wait: optional(flag, "Whether the next add-on waits until this one's pods are ready.", false),
  after,
  once,
});

const manifest = z.strictObject({
  name: optional(shortName(53), 'The name by which `after` refers to it. Required with `once`.'),
  path: optional(path, 'A file or a folder, relative to the spec.'),
  url: optional(fileUrl, 'The address of a file.'),
  sops: optional(path, 'A file that is encrypted with SOPS, relative to the spec.'),
  after,
  once,
});

export const addons = z.strictObject({
  cilium: optional(cilium, 'Settings for Cilium, which `network.cni: cilium` installs.'),
  kubeVip: optional(kubeVip, 'Settings for kube-vip, which holds `api.address`.'),
  metallb: optional(metallb, 'MetalLB, which gives LoadBalancer services an address.'),
  proxmoxCsi: optional(
    proxmoxCsi,
    'The Proxmox CSI plugin, for persistent volumes on Proxmox storage. `{}` turns it on.',
  ),
  secrets: optional(
    z.record(secretName, required(kubernetesSecret, 'A Kubernetes Secret.')),
    'Kubernetes Secrets by their name, whose values are kept outside the spec.',
  ),
  charts: optional(
    z.record(shortName(53), required(chart, 'A Helm release.')),
    'Helm charts by the name of their release, installed in this order.',
  ),
  manifests: optional(
    z.array(valueOrMap(pathOrUrl('a path, or an http:// or https:// address', 'https?'), manifest)),
    'Manifests to apply: paths relative to the spec, URLs, or maps with one of `path`, `url` and `sops`.',
  ),
});

/** In GiB. LVM rounds up to its extents of 4 MiB, and the other storages have finer steps. */
const volumeSize = value('a size such as 32GiB or 256MiB', textJson(SIZE), (written) => {
  const size = readMiB(written, 'g');
  if (typeof size !== 'number') return size;
  const step = size < 1024 ? VOLUME_STEP_MIB : 1024;
  if (size % step === 0) return size / 1024;
  const next = Math.ceil(size / step) * step;
  const rounded = next < 1024 ? `${next}MiB` : `${next / 1024}GiB`;
  const rule = `Volumes come in whole GiB, and below that in steps of ${VOLUME_STEP_MIB} MiB.`;
  return new Refusal(`${rule} ${didYouMean(rounded)}`, rounded);
});

const volume = z.strictObject({
  host: optional(hostName, 'The host that keeps the disk. Not needed on shared storage.'),
  size: required(volumeSize, 'The size of the disk. A bare number is GiB.'),
  storage: optional(storage, "Where the disk is kept. Left out, the machines' storage."),
});

export const volumes = z.record(shortName(63), required(volume, 'A volume.'));
