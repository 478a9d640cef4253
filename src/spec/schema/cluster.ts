import * as z from 'zod';
import { DEFAULT_BRIDGE, DEFAULT_IPV6_CIDRS, DEFAULT_USER, DEFAULT_VOLUME_VMID } from '../defaults';
import type { AllRules } from '../rules';
import { addons, volumes } from './addons';
import { backup } from './backup';
import { annotate, choice, flag, integer, optional, required, type Value } from './builders';
import { version } from './kubernetes';
import { apiServer, line } from './locations';
import { machineSettings, pool } from './machines';
import { mirrors } from './mirrors';
import * as names from './names';
import {
  address,
  addressRange,
  anyAddress,
  cidr,
  ipv6Cidr,
  ipv6Gateway,
  ipv6Range,
} from './networkValues';
import { countOrPercentage, publicKey, secret } from './values';

const proxmox = z.strictObject({
  connection: optional(
    line('the name of a connection'),
    'The connection to use. Needed only when there are several.',
  ),
  pool: optional(names.resourcePool, 'The Proxmox resource pool for the machines.'),
  firstVmid: optional(
    names.vmid,
    'New machines get the first free VMIDs, starting at this number.',
  ),
  fileStorage: optional(
    names.storage,
    "The storage for images and boot ISOs. If omitted, Slipway chooses one of the host's storages.",
  ),
  volumeVmid: optional(
    names.vmid,
    'The VMID that owns the disks of volumes. No guest may use this VMID.',
    DEFAULT_VOLUME_VMID,
  ),
});

const ipv6Addresses = required(
  ipv6Range,
  "The range of IPv6 addresses for the machines, with the subnet's prefix length. It can also be a list, or a whole subnet.",
);

const ipv6 = z.strictObject({
  addresses: ipv6Addresses,
  gateway: required(ipv6Gateway, 'The IPv6 default gateway. It may be link-local.'),
  podCidr: optional(ipv6Cidr, 'The IPv6 subnet for pods, /48 to /64.', DEFAULT_IPV6_CIDRS.podCidr),
  serviceCidr: optional(
    ipv6Cidr,
    'The IPv6 subnet for Services, /108 to /124.',
    DEFAULT_IPV6_CIDRS.serviceCidr,
  ),
});

const furtherIpv6 = z.strictObject({
  addresses: ipv6Addresses,
  gateway: optional(
    ipv6Gateway,
    "The IPv6 default gateway. Required if a machine's first NIC is on this network.",
  ),
});

const network = z.strictObject({
  bridge: optional(names.bridge, 'The bridge or VNet that machines connect to.', DEFAULT_BRIDGE),
  vlan: optional(integer(1, 4094), 'The VLAN tag.'),
  mtu: optional(integer(576, 65520), "The MTU of the machines' interfaces."),
  addresses: optional(
    addressRange,
    "The range of addresses for the machines, with the subnet's prefix length. It can also be a list of ranges and single addresses. Not needed with `dhcp` (except for OKD), or when every machine has its own `address`.",
  ),
  gateway: optional(address, 'The default gateway. Required without `dhcp`, and for OKD.'),
  dns: optional(z.array(anyAddress), 'DNS servers. Defaults to the gateway.'),
  domain: optional(
    names.domainName,
    'The DNS search domain. OKD requires it, and uses it as the base domain.',
  ),
  dhcp: optional(
    flag,
    'Whether machines get their address by DHCP. `addresses` then names the addresses to reserve.',
    false,
  ),
  podCidr: optional(cidr, 'The subnet for pods. The default depends on the distribution.'),
  serviceCidr: optional(cidr, 'The subnet for Services. The default depends on the distribution.'),
  ipv6: optional(
    ipv6,
    'Makes the cluster dual-stack, with IPv4 as the primary family. You cannot add or remove it later. Not supported for OKD.',
  ),
  cni: optional(
    choice(['flannel', 'cilium', 'none']),
    'The CNI plugin. With `none`, nodes stay NotReady until you install a CNI. OKD includes its own.',
    'flannel',
  ),
  kubeProxy: optional(flag, 'Whether kube-proxy runs. Cilium can replace it.', true),
});

const furtherNetwork = z.strictObject({
  bridge: optional(names.bridge, 'The bridge or VNet. Defaults to `network.bridge`.'),
  vlan: optional(integer(1, 4094), 'The VLAN tag.'),
  mtu: optional(integer(576, 65520), 'The MTU of the NICs on this network.'),
  addresses: required(
    addressRange,
    'The range of addresses for machines on this network. It can also be a list.',
  ),
  gateway: optional(
    address,
    "The default gateway. Required if a machine's first NIC is on this network.",
  ),
  dns: optional(
    z.array(anyAddress),
    'DNS servers for machines whose first NIC is on this network. Defaults to the gateway.',
  ),
  ipv6: optional(furtherIpv6, 'IPv6 addresses for the NICs on this network, in addition to IPv4.'),
});

const api = z.strictObject({
  address: optional(
    address,
    'The virtual IP of the Kubernetes API, which moves between the control planes or the load balancers. Required with several control planes, and for OKD.',
  ),
  hostname: optional(
    names.domainName,
    'A DNS name for the API, which is added to its certificate.',
  ),
  haproxy: optional(
    pool,
    'A pool of load balancers with HAProxy and keepalived, which serve `api.address`.',
  ),
  external: optional(flag, 'Whether your own load balancer serves `api.address`.', false),
  routerId: optional(
    integer(1, 255),
    'The VRRP router ID of the load balancers. If omitted, it is derived from `api.address`.',
  ),
});

const join = z.strictObject({
  server: required(apiServer, 'The API server of the cluster to join.'),
  token: required(
    secret,
    'The join token. Slipway no longer reads it once a control plane has joined.',
  ),
});

const postgres = annotate(
  pool.extend({
    password: optional(
      secret,
      'The password of the database user `kine`. If omitted, Slipway generates one.',
    ),
  }),
  { heading: 'Pool' },
);

const datastore = z.strictObject({
  postgres: optional(
    postgres,
    'A PostgreSQL machine, written as a pool with one machine. `{}` uses the defaults.',
  ),
  url: optional(secret, 'The connection string of your own PostgreSQL database.'),
});

const ssh = z.strictObject({
  user: optional(
    names.userName,
    'The user that Slipway creates on each machine, with sudo. On OKD nodes, log in as `core`.',
    DEFAULT_USER,
  ),
  authorizedKeys: optional(
    z.array(publicKey),
    "SSH public keys that may log in, in addition to Slipway's own. Slipway updates them on running machines, except on OKD.",
  ),
  password: optional(
    secret,
    "The user's password, or its crypt hash such as `$6$...`, for logging in on the console. A change also applies to running machines.",
  ),
});

const rollout = z.strictObject({
  maxUnavailable: optional(
    countOrPercentage,
    'How many workers may be drained at once: a number, or a percentage of all workers such as `25%`. Control planes are always updated one at a time.',
    1,
  ),
});

function distributionKey(choices: string[]): Value<string> {
  return required(choice(choices), 'The Kubernetes distribution to install.');
}

/** The keys that every distribution shares. */
const sharedKeys = {
  apiVersion: required(choice(['slipway/v1']), 'The version of the spec format.'),
  extends: optional(
    line('the path of a spec'),
    'A base spec to inherit from. Maps are merged, lists are replaced, and `null` removes a key.',
  ),
  name: required(
    names.shortName(50),
    'The name of the cluster and of its kubeconfig context. Machine names start with it.',
  ),
  distribution: distributionKey([]),
  version: optional(
    version,
    'The version of the distribution. A minor version selects its newest release. If omitted, a new cluster gets the default version and keeps it.',
  ),
  protect: optional(
    flag,
    'Whether Slipway refuses to `destroy` the cluster. To lift the protection, remove this key and apply the spec.',
    false,
  ),
  proxmox: optional(proxmox, 'Where to create the cluster in Proxmox.'),
  network: required(network, "The machines' network, and the cluster's pod and Service networks."),
  networks: optional(
    z.record(names.shortName(32), required(furtherNetwork, 'A network.')),
    'Additional networks, by name, for the machine settings `network` and `nics`.',
  ),
  api: optional(api, 'How clients reach the Kubernetes API.'),
  join: optional(
    join,
    'Adds these machines to a k3s or kubeadm cluster that was created elsewhere. Remove this key to take over that cluster.',
  ),
  defaults: optional(machineSettings, 'Machine settings for every pool.'),
  controlPlane: optional(
    pool,
    'The control-plane nodes. They also run workloads, unless they are tainted or OKD makes them unschedulable. Required without `join`.',
  ),
  workers: optional(
    z.record(names.poolName, required(pool, 'A pool of workers.')),
    'Pools of workers, by name.',
  ),
  datastore: optional(datastore, 'PostgreSQL instead of etcd, for k3s and kubeadm.'),
  rollout: optional(rollout, 'Settings for rolling updates.'),
  ssh: optional(ssh, 'The user and the credentials for logging in to the machines.'),
  addons: optional(addons, 'The add-ons to install in the cluster.'),
  volumes: optional(volumes, 'Disks that outlive the cluster, each with a PersistentVolume.'),
  backup: optional(backup, 'How backups are encrypted, where they go, and when they are taken.'),
  mirrors: optional(mirrors, 'Proxies and mirrors for networks without direct internet access.'),
};

export type SharedKeys = z.ZodObject<typeof sharedKeys, z.core.$strict>;

/** The single definition of the spec format. */
export function clusterFile(all: AllRules): z.ZodObject {
  return z.strictObject({
    ...sharedKeys,
    distribution: distributionKey(all.map(({ name }) => name)),
    ...Object.fromEntries(all.map(({ name, section }) => [name, section])),
  });
}
