import * as z from 'zod';
import { flag, optional, required, text } from './builders';
import { kubernetesConfig } from './kubernetes';
import { chartRepository, pathOrUrl, proxmoxEndpoint } from './locations';
import { hostName, shortName, storage } from './names';
import { addressPool } from './networkValues';
import { diskSize, secret } from './values';

const metallb = z.strictObject({
  addresses: required(z.array(addressPool), 'The addresses that services may get.'),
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
});

const chart = z.strictObject({
  repo: optional(chartRepository, 'The chart repository.'),
  chart: required(
    pathOrUrl('a chart name, an oci:// address or a path', 'oci|https?'),
    'The name of the chart in `repo`, an `oci://` address, or a path relative to the spec.',
  ),
  version: optional(
    text('a chart version such as 1.2.3', /^[\^~]?v?\d[\w.+-]*$/),
    'The version of the chart. Left out, the newest.',
  ),
  namespace: optional(shortName(63), 'The namespace to install into.'),
  values: optional(kubernetesConfig, 'Values for the chart.'),
});

export const addons = z.strictObject({
  metallb: optional(metallb, 'MetalLB, which gives LoadBalancer services an address.'),
  proxmoxCsi: optional(
    proxmoxCsi,
    'The Proxmox CSI plugin, for persistent volumes on Proxmox storage. `{}` turns it on.',
  ),
  charts: optional(
    z.record(shortName(53), required(chart, 'A Helm release.')),
    'Helm charts by the name of their release, installed in this order.',
  ),
  manifests: optional(
    z.array(pathOrUrl('a path, or an http:// or https:// address', 'https?')),
    'Manifests to apply: paths relative to the spec, or URLs.',
  ),
});

const volume = z.strictObject({
  host: optional(hostName, 'The host that keeps the disk. Not needed on shared storage.'),
  size: required(diskSize, 'The size of the disk. A bare number is GiB.'),
  storage: optional(storage, "Where the disk is kept. Left out, the machines' storage."),
});

export const volumes = z.record(shortName(63), required(volume, 'A volume.'));
