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
  pool: optional(names.resourcePool, 'The resource pool that the machines are put in.'),
  firstVmid: optional(names.vmid, 'New machines get the first free VMIDs from here on.'),
  fileStorage: optional(
    names.storage,
    'The storage for images and boot media. Left out, it is chosen from what the host has.',
  ),
  volumeVmid: optional(
    names.vmid,
    'The VMID that owns the disks of volumes. No guest may have it.',
    DEFAULT_VOLUME_VMID,
  ),
});

const ipv6Addresses = required(
  ipv6Range,
  'The IPv6 addresses that machines get, and the prefix of their subnet. It may be a list, or the whole subnet.',
);

const ipv6 = z.strictObject({
  addresses: ipv6Addresses,
  gateway: required(ipv6Gateway, 'The IPv6 default gateway. It may be link-local.'),
  podCidr: optional(ipv6Cidr, 'The IPv6 subnet of pods, /48 to /64.', DEFAULT_IPV6_CIDRS.podCidr),
  serviceCidr: optional(
    ipv6Cidr,
    'The IPv6 subnet of services, /108 to /124.',
    DEFAULT_IPV6_CIDRS.serviceCidr,
  ),
});

const furtherIpv6 = z.strictObject({
  addresses: ipv6Addresses,
  gateway: optional(
    ipv6Gateway,
    'The IPv6 default gateway. Required if a machine has its first NIC here.',
  ),
});

const network = z.strictObject({
  bridge: optional(names.bridge, 'The bridge or VNet that machines connect to.', DEFAULT_BRIDGE),
  vlan: optional(integer(1, 4094), 'The VLAN tag.'),
  mtu: optional(integer(576, 65520), "The MTU of the machines' interfaces."),
  addresses: optional(
    addressRange,
    'The addresses that machines get, and the prefix of their subnet. It may be a list of ranges and single addresses. Not needed with `dhcp` (except for OKD), or when every machine has its own `address`.',
  ),
  gateway: optional(address, 'The default gateway. Required without `dhcp`, and for OKD.'),
  dns: optional(z.array(anyAddress), 'DNS servers. Left out, the gateway.'),
  domain: optional(
    names.domainName,
    'The DNS search domain. For OKD, the base domain, which is required.',
  ),
  dhcp: optional(
    flag,
    'Whether machines get their address by DHCP. `addresses` then names the addresses to reserve.',
    false,
  ),
  podCidr: optional(cidr, 'The subnet of pods. The default depends on the distribution.'),
  serviceCidr: optional(cidr, 'The subnet of services. The default depends on the distribution.'),
  ipv6: optional(
    ipv6,
    'Makes the cluster dual-stack, with IPv4 first. It cannot be added or removed later. Not for OKD.',
  ),
  cni: optional(
    choice(['flannel', 'cilium', 'none']),
    'The pod network. With `none`, nodes are NotReady until you install one. OKD brings its own.',
    'flannel',
  ),
  kubeProxy: optional(flag, 'Whether kube-proxy runs. Cilium can take its place.', true),
});

const furtherNetwork = z.strictObject({
  bridge: optional(names.bridge, 'The bridge or VNet. Left out, `network.bridge`.'),
  vlan: optional(integer(1, 4094), 'The VLAN tag.'),
  mtu: optional(integer(576, 65520), 'The MTU of the NICs on this network.'),
  addresses: required(addressRange, 'The addresses that machines get here. It may be a list.'),
  gateway: optional(address, 'The default gateway. Required if a machine has its first NIC here.'),
  dns: optional(z.array(anyAddress), 'DNS servers for those machines. Left out, the gateway.'),
  ipv6: optional(furtherIpv6, 'IPv6 addresses for the NICs on this network, beside the IPv4 ones.'),
});

const api = z.strictObject({
  address: optional(
    address,
    'The address of the Kubernetes API, which floats between control planes or balancers. Required with several control planes, and for OKD.',
  ),
  hostname: optional(names.domainName, 'A DNS name of the API, which its certificate will hold.'),
  haproxy: optional(pool, 'Machines with HAProxy and keepalived that hold the address.'),
  external: optional(flag, 'Whether a load balancer of your own holds the address.', false),
  routerId: optional(
    integer(1, 255),
    'The VRRP router ID of the balancers. Left out, it is derived from the address.',
  ),
});

const join = z.strictObject({
  server: required(apiServer, 'The API of the cluster to join.'),
  token: required(
    secret,
    'The token to join with. It is not read once a control plane has joined.',
  ),
});

const postgres = annotate(
  pool.extend({
    password: optional(
      secret,
      'The password of the database user `kine`. Left out, Slipway generates one.',
    ),
  }),
  { heading: 'Pool' },
);

const datastore = z.strictObject({
  postgres: optional(postgres, 'A PostgreSQL machine: a pool of one. `{}` takes the defaults.'),
  url: optional(secret, 'The connection string of a PostgreSQL database of your own.'),
});

const ssh = z.strictObject({
  user: optional(
    names.userName,
    'The user that is made on each machine, with sudo. On OKD nodes the login is `core`.',
    DEFAULT_USER,
  ),
  authorizedKeys: optional(
    z.array(publicKey),
    "Public keys that may log in, beside Slipway's own. Kept up to date on running machines, except on OKD.",
  ),
  password: optional(
    secret,
    "The user's password, or its crypt hash such as `$6$...`, for logging in on the console. Running machines get it when it changes.",
  ),
});

const rollout = z.strictObject({
  maxUnavailable: optional(
    countOrPercentage,
    'How many workers may be drained at once: a number, or a percentage of all workers such as `25%`. Control planes always go one at a time.',
    1,
  ),
});

function distributionKey(choices: string[]): Value<string> {
  return required(choice(choices), 'The Kubernetes to install.');
}

/** The keys that every distribution shares. */
const sharedKeys = {
  apiVersion: required(choice(['slipway/v1']), 'The version of this format.'),
  extends: optional(
    line('the path of a spec'),
    'A spec that this one builds on. Maps merge, lists replace, and `null` removes a key.',
  ),
  name: required(
    names.shortName(50),
    'The name of the cluster, of its kubeconfig context, and the start of its machine names.',
  ),
  distribution: distributionKey([]),
  version: optional(
    version,
    "The distribution's own version, or a minor for its newest release. Left out, a new cluster gets the default and keeps it.",
  ),
  protect: optional(
    flag,
    'Whether `destroy` is refused. To lift that, remove the key and apply the spec.',
    false,
  ),
  proxmox: optional(proxmox, 'Where in Proxmox the cluster goes.'),
  network: required(network, 'The network of the machines, and the one inside the cluster.'),
  networks: optional(
    z.record(names.shortName(32), required(furtherNetwork, 'A network.')),
    'Further networks by name, for the machine settings `network` and `nics`.',
  ),
  api: optional(api, 'How the Kubernetes API is reached.'),
  join: optional(
    join,
    'Adds these machines to a k3s or kubeadm cluster that was made elsewhere. Remove it to take that cluster over.',
  ),
  defaults: optional(machineSettings, 'Machine settings for every pool.'),
  controlPlane: optional(
    pool,
    'The control planes, which also run workloads unless tainted, or unless OKD reserves them. Required without `join`.',
  ),
  workers: optional(
    z.record(names.poolName, required(pool, 'A pool of workers.')),
    'Pools of workers, by name.',
  ),
  datastore: optional(datastore, 'PostgreSQL in place of etcd, for k3s and kubeadm.'),
  rollout: optional(rollout, 'The pace of rolling updates.'),
  ssh: optional(ssh, 'Logging in to the machines.'),
  addons: optional(addons, 'What is installed into the cluster.'),
  volumes: optional(volumes, 'Disks with their PersistentVolumes, which outlive the cluster.'),
  backup: optional(backup, 'How backups are encrypted, where they go, and when they are taken.'),
  mirrors: optional(mirrors, 'Proxies and mirrors for networks without direct internet access.'),
};

export type SharedKeys = z.ZodObject<typeof sharedKeys, z.core.$strict>;

/** The one definition of a cluster file. */
export function clusterFile(all: AllRules): z.ZodObject {
  return z.strictObject({
    ...sharedKeys,
    distribution: distributionKey(all.map(({ name }) => name)),
    ...Object.fromEntries(all.map(({ name, section }) => [name, section])),
  });
}
