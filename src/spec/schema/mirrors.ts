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
    if (written.includes(',')) return new Refusal('Write a list, with one in each entry.');
    const [, ipv6 = '', prefix = ''] = IPV6_SUBNET.exec(written) ?? [];
    if (isIpv6(ipv6)) return canonicalAddress(ipv6) + prefix;
    if (/:\d+$|:\/\//.test(written)) return new Refusal('Leave out the scheme and the port.');
    const [, address] = SUBNET.exec(written) ?? [];
    if (address) return isIpv4(address) ? written : undefined;
    const name = written.replace(/^\*\./, '.').toLowerCase();
    return name.length <= 254 && DOMAIN.test(name) ? name : undefined;
  },
);

export const registry = valueOrMap(
  baseUrl,
  z.strictObject({
    url: optional(baseUrl, 'The mirror. Left out, the login is for the registry itself.'),
    username: optional(
      text('a user name without spaces or colons', /^[!-9;-~]+$/),
      'The user to log in as. Only the mirror gets the login, if there is one.',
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
    'The mirror of security updates. Left out, `apt` with `-security` added for Debian, and `apt` itself for Ubuntu.',
  ),
  aptProxy: optional(baseUrl, 'A proxy for apt, such as apt-cacher-ng.'),
  httpProxy: optional(baseUrl, 'A proxy for all that the machines download.'),
  noProxy: optional(
    z.array(directHost),
    "Hosts, domains and subnets that the machines reach without a proxy, beside the cluster's own.",
  ),
  caCertificates: optional(z.array(certificates), 'Certificate authorities that machines trust.'),
  registries: optional(
    z.record(registryName, required(registry, 'The mirror of this registry, a login, or both.')),
    'Mirrors of container registries and logins, by the name of the registry.',
  ),
  downloads: optional(
    baseUrl,
    'A mirror of downloads, which `slipway mirror fetch` can fill. The original host and path are added to this address. It never supplies programs for your computer.',
  ),
});
