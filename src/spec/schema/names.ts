import { integer, Refusal, text, textJson, value, type Value } from './builders';

const LABEL = '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?';
const ANY_CASE_LABEL = '[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?';
const DOMAIN = `${LABEL}(\\.${LABEL})*`;
export const ANY_CASE_DOMAIN = `${ANY_CASE_LABEL}(\\.${ANY_CASE_LABEL})*`;
export const LABEL_VALUE = '[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?';
export const LABEL_KEY = `(${DOMAIN}/)?${LABEL_VALUE}`;

/** Kubernetes stores a node's name in a label, and a label value has at most 63 characters. */
export const MAX_MACHINE_NAME = 63;

export function whole(pattern: string): RegExp {
  return new RegExp(`^${pattern}$`);
}

export function shortName(maxLength: number): Value<string> {
  return text('a name of lower-case letters, digits and hyphens', whole(LABEL), maxLength);
}

export const poolName = shortName(50);

export const machineName = text(
  'a host name or a fully qualified domain name, in lower case',
  whole(DOMAIN),
  MAX_MACHINE_NAME,
);

const DOMAIN_NAME = whole(`${ANY_CASE_DOMAIN}\\.?`);

export const domainName = value(
  'a domain name such as example.com',
  textJson(DOMAIN_NAME),
  (name) =>
    name.length <= 253 && DOMAIN_NAME.test(name)
      ? name.toLowerCase().replace(/\.$/, '')
      : undefined,
);

export const hostName = text('the name of a Proxmox host, such as pve1', whole(ANY_CASE_LABEL));
export const vmid = integer(100, 999_999_999);

export const storage = text(
  'the name of a Proxmox storage, such as local-lvm',
  /^[A-Za-z][A-Za-z0-9._-]*[A-Za-z0-9]$/,
);

export const bridge = text('the name of a bridge or VNet, such as vmbr0', /^\w[\w.-]*$/, 15);

export const resourcePool = text(
  'the name of a Proxmox resource pool',
  /^\w[\w.-]*(\/\w[\w.-]*){0,2}$/,
);

export const cpuType = text('a CPU type such as host or x86-64-v3', /^[A-Za-z0-9][\w.-]*$/);

export const pciMapping = text(
  'the name of a PCI resource mapping (Datacenter > Resource Mappings)',
  /^[A-Za-z][\w-]+$/,
);

export const packageName = text(
  'a package name such as nfs-common, with =version if needed',
  /^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?(=[0-9][A-Za-z0-9.+:~-]*)?$/,
);

export const userName = text('a user name in lower case', /^[a-z_][a-z0-9_-]*$/, 32);

export const mountPoint = text('an absolute path such as /var/lib/longhorn', /^(\/\w[\w.-]*)+\/?$/);

export const labelKey = text('a label key such as example.com/tier', whole(LABEL_KEY), 317);

const OPTIONAL_LABEL_VALUE = whole(`(${LABEL_VALUE})?`);

export const labelValue = value(
  'up to 63 letters, digits, dots, hyphens and underscores',
  { type: ['string', 'number', 'boolean', 'null'], pattern: OPTIONAL_LABEL_VALUE.source },
  (written) => (OPTIONAL_LABEL_VALUE.test(written) ? written : undefined),
);

const TAG = /^\w[\w+.-]{0,127}$/;

export const tag = value(
  'a tag of letters, digits, dots, hyphens, underscores and plus signs',
  textJson(TAG),
  (written) => {
    if (!TAG.test(written)) return undefined;
    const isOurs = /^slipway(-|$)/i.test(written);
    return isOurs ? new Refusal('Slipway sets the "slipway" tags itself.') : written.toLowerCase();
  },
);
