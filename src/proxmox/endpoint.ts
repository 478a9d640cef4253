import ipaddr from 'ipaddr.js';
import { parseUrl } from '../net/address';
import { SlipwayError } from '../support/errors';

const DEFAULT_PORT = 8006;
// The paths that pveproxy itself serves. Anything before them is a reverse proxy's prefix.
const PROXMOX_PATH = /\/(api2|pve-docs|novnc|xtermjs|index\.html)(\/.*)?$/;
const HINT = 'Use an address such as pve.example.com or https://192.0.2.10:8006.';

/** Strips the spaces and quotes that are often copied from a file along with a value. */
export function unquote(text: string): string {
  return text.replace(/^[\s"'`<“”‘’]+|[\s"'`>“”‘’]+$/g, '');
}

/**
 * Turns a pasted address into the base URL that precedes `/api2/json`. The default port is 8006, or
 * 443 if the address starts with https://.
 */
export function normalizeEndpoint(text: string): string {
  const [, scheme, authority = '', path = ''] =
    /^(?:([a-z]+):\/\/)?([^/?#]*)([^?#]*)/i.exec(unquote(text)) ?? [];
  if (/^[^#]*@/.test(text)) {
    throw new SlipwayError('The Proxmox address must not contain a user name or a password.', {
      hint: HINT,
    });
  }
  const address = ipaddr.IPv6.isValid(authority) ? `[${authority}]` : authority;
  const keepsPort = /:\d+$/.test(address) || scheme?.toLowerCase() === 'https';
  const url = parseUrl(`https://${address}${keepsPort ? '' : `:${DEFAULT_PORT}`}${path}`);
  const isHost = /^([\w.-]+|\[.+\])$/.test(url?.hostname ?? '') && url?.port !== '0';
  if (!url || !isHost || !/^(https?)?$/i.test(scheme ?? '')) {
    throw new SlipwayError(`"${unquote(text)}" is not the address of a Proxmox host.`, {
      hint: HINT,
    });
  }
  return url.origin + url.pathname.replace(PROXMOX_PATH, '').replace(/\/+$/, '');
}
