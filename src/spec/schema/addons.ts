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
const exactVersion = text('a full version such as 1.2.3', /^v?\d+\.\d+\.\d+(-[\w.-]+)?$/, 64);

const after = optional(
  z.array(text('the name of an add-on', /^[A-Za-z\d][A-Za-z\d.-]*$/, 63)),
  'The add-ons to install before this one: names of secrets, charts and manifests, or `cilium`, `kubeVip`, `metallb` and `proxmoxCsi`.',
);

const once = optional(
  flag,
  'With `true`, Slipway installs the add-on and then hands it over to Flux or Argo CD. Only an explicit `false` makes Slipway manage it again.',
);

const encryptedValues = z.strictObject({
  sops: required(path, 'A values file that is encrypted with SOPS, relative to the spec.'),
});

const values = {
  values: optional(kubernetesConfig, 'Helm values for the chart. They override `valuesFiles`.'),
  valuesFiles: optional(
    z.array(valueOrMap(path, encryptedValues)),
    'Helm values files, relative to the spec. A later file overrides an earlier one.',
  ),
};

const builtIn = {
  version: optional(
    exactVersion,
    "The chart version. If omitted, a new cluster gets Slipway's default, and an existing cluster keeps its version.",
  ),
  ...values,
  after,
};

const cilium = z.strictObject({ ...builtIn, once });

const kubeVip = z.strictObject({
  version: optional(
    exactVersion,
    "The kube-vip version. If omitted, a new cluster gets Slipway's default, and an existing cluster keeps its version.",
  ),
});

const metallb = z.strictObject({
  addresses: optional(
    z.array(addressPool),
    'The addresses for LoadBalancer Services, which MetalLB announces on the LAN. Omit this to define your own address pools, for example for BGP.',
  ),
  ...builtIn,
  once,
});

const proxmoxCsi = z.strictObject({
  endpoint: optional(
    proxmoxEndpoint,
    "The URL at which the cluster reaches the Proxmox API. Defaults to the connection's address.",
  ),
  token: optional(
    secret,
    'An API token for the plugin, as `user@realm!id=secret`. If omitted, Slipway creates one.',
  ),
  backup: optional(
    flag,
    "Whether Proxmox's backup of a node includes its attached volumes. Defaults to `true`, unless an earlier Slipway created the cluster.",
  ),
  ...builtIn,
});

const kubernetesSecret = z.strictObject({
  name: optional(secretName, 'The name of the Secret. Defaults to the key of this entry.'),
  namespace: optional(
    shortName(63),
    "The Secret's namespace. Slipway creates it if needed.",
    'default',
  ),
  type: optional(
    text('a type such as kubernetes.io/tls', /^[A-Za-z\d][\w./-]*$/),
    'The type of the Secret.',
    'Opaque',
  ),
  labels: optional(z.record(labelKey, required(labelValue, 'A label.')), 'Labels of the Secret.'),
  data: required(
    z.record(
      text('a key of letters, digits, dots, hyphens and underscores', /^(?!\.\.|\.$)[\w.-]+$/, 253),
      required(secret, 'A reference to the secret value.'),
    ),
    'The keys of the Secret, each with a reference to its value.',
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
    'The chart version. Defaults to the newest.',
  ),
  namespace: optional(shortName(63), 'The namespace to install into.'),
  ...values,
  wait: optional(
    flag,
    "Whether to wait until this chart's pods are ready before installing the next add-on.",
    false,
  ),
  after,
  once,
});

const manifest = z.strictObject({
  name: optional(
    shortName(53),
    'The name that `after` uses for this manifest. Required with `once`.',
  ),
  path: optional(path, 'A file or a folder, relative to the spec.'),
  url: optional(fileUrl, 'The URL of a file.'),
  sops: optional(path, 'A file that is encrypted with SOPS, relative to the spec.'),
  after,
  once,
});

export const addons = z.strictObject({
  cilium: optional(cilium, 'Settings for Cilium, which `network.cni: cilium` installs.'),
  kubeVip: optional(kubeVip, 'Settings for kube-vip, which provides the virtual IP `api.address`.'),
  metallb: optional(metallb, 'MetalLB, which assigns addresses to LoadBalancer Services.'),
  proxmoxCsi: optional(
    proxmoxCsi,
    'The Proxmox CSI plugin, for persistent volumes on Proxmox storage. `{}` enables it.',
  ),
  secrets: optional(
    z.record(secretName, required(kubernetesSecret, 'A Kubernetes Secret.')),
    'Kubernetes Secrets, by name. Their values are stored outside the spec.',
  ),
  charts: optional(
    z.record(shortName(53), required(chart, 'A Helm release.')),
    'Helm charts, by release name. They are installed in the order listed.',
  ),
  manifests: optional(
    z.array(valueOrMap(pathOrUrl('a path, or an http:// or https:// address', 'https?'), manifest)),
    'Manifests to apply: paths relative to the spec, URLs, or maps with one of `path`, `url` and `sops`.',
  ),
});

/** In GiB. LVM rounds up to 4 MiB extents, and other storage types have finer steps. */
const volumeSize = value('a size such as 32GiB or 256MiB', textJson(SIZE), (written) => {
  const size = readMiB(written, 'g');
  if (typeof size !== 'number') return size;
  const step = size < 1024 ? VOLUME_STEP_MIB : 1024;
  if (size % step === 0) return size / 1024;
  const next = Math.ceil(size / step) * step;
  const rounded = next < 1024 ? `${next}MiB` : `${next / 1024}GiB`;
  const rule = `A volume's size must be a whole number of GiB, or a multiple of ${VOLUME_STEP_MIB} MiB if it is below 1 GiB.`;
  return new Refusal(`${rule} ${didYouMean(rounded)}`, rounded);
});

const volume = z.strictObject({
  host: optional(hostName, 'The Proxmox host that stores the disk. Not needed on shared storage.'),
  size: required(volumeSize, 'The size of the disk. A bare number is GiB.'),
  storage: optional(storage, "The storage for the disk. Defaults to the machines' storage."),
});

export const volumes = z.record(shortName(63), required(volume, 'A volume.'));
