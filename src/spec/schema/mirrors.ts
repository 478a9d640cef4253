import * as z from 'zod';
import { canonicalAddress, isIpv4, isIpv6 } from '../addresses';
import { optional, Refusal, required, text, value, valueOrMap } from './builders';
import { baseUrl, registryName } from './locations';
import { ANY_CASE_DOMAIN, whole } from './names';
import { certificates, secret } from './values';

const DOMAIN = whole(`\\.?${ANY_CASE_DOMAIN}`);
const SUBNET = /^([\d.]+)(?:\/([12]?\d|3[0-2]))?$/;
const IPV6_SUBNET = /^([^/]+)(\/(?:[1-9]?\d|1[01]\d|12[0-8]))?$/;

/** The forms that Go programs, curl and OKD all understand. */
const directHost = value(
  'a host, a domain such as .example.com, an address or a subnet',
  { type: 'string' },
  (written) => {
    if (written.includes(','))
      return new Refusal('Write a YAML list, with one value in each entry.');
    const [, ipv6 = '', prefix = ''] = IPV6_SUBNET.exec(written) ?? [];
    if (isIpv6(ipv6)) return canonicalAddress(ipv6) + prefix;
    if (/:\d+$|:\/\//.test(written)) return new Refusal('Remove the scheme and the port.');
    const [, address] = SUBNET.exec(written) ?? [];
    if (address) return isIpv4(address) ? written : undefined;
    const name = written.replace(/^\*\./, '.').toLowerCase();
    return name.length <= 254 && DOMAIN.test(name) ? name : undefined;
  },
);

export const registry = valueOrMap(
  baseUrl,
  z.strictObject({
    url: optional(
      baseUrl,
      'The URL of the mirror. If omitted, the credentials are for the registry itself.',
    ),
    username: optional(
      text('a user name without spaces or colons', /^[!-9;-~]+$/),
      'The user to log in as. If there is a mirror, only the mirror receives the credentials.',
    ),
    password: optional(secret, 'The password or access token. Required with `username`.'),
  }),
);

export const mirrors = z.strictObject({
  apt: optional(
    baseUrl,
    "A mirror of Debian's or Ubuntu's package archive, such as `http://mirror.example.com/debian`.",
  ),
  aptSecurity: optional(
    baseUrl,
    'The mirror for security updates. For Debian, it defaults to the `apt` URL with `-security` appended. For Ubuntu, it defaults to the `apt` URL.',
  ),
  aptProxy: optional(baseUrl, 'A proxy for apt, such as apt-cacher-ng.'),
  httpProxy: optional(baseUrl, 'A proxy for everything that the machines download.'),
  noProxy: optional(
    z.array(directHost),
    "Hosts, domains and subnets that the machines reach without a proxy, in addition to the cluster's own.",
  ),
  caCertificates: optional(z.array(certificates), 'Certificate authorities that machines trust.'),
  registries: optional(
    z.record(
      registryName,
      required(registry, 'The mirror for this registry, credentials, or both.'),
    ),
    'Mirrors and credentials for container registries, by registry name.',
  ),
  downloads: optional(
    baseUrl,
    'A mirror for file downloads, which `slipway mirror fetch` can fill. Slipway appends the original host and path to this URL. It never downloads programs for your computer from this mirror.',
  ),
});
