import ipaddr from 'ipaddr.js';
import { parseUrl } from '../net/address';
import { SlipwayError } from '../support/errors';

const DEFAULT_PORT = 8006;
// What pveproxy itself serves. Whatever comes before it is a reverse proxy's prefix.
const PROXMOX_PATH = /\/(api2|pve-docs|novnc|xtermjs|index\.html)(\/.*)?$/;
const HINT = 'Write it like pve.example.com or https://192.0.2.10:8006.';

/** Drops the spaces and quotes that come along when a value is copied from a file. */
export function unquote(text: string): string {
  return text.replace(/^[\s"'`<“”‘’]+|[\s"'`>“”‘’]+$/g, '');
}

/**
 * The URL that `/api2/json` follows, from an address however it was pasted. The port is 8006 unless
 * one is given, or unless the address starts with https://, which without a port means 443.
 */
export function normalizeEndpoint(text: string): string {
  const [, scheme, authority = '', path = ''] =
    /^(?:([a-z]+):\/\/)?([^/?#]*)([^?#]*)/i.exec(unquote(text)) ?? [];
  if (/^[^#]*@/.test(text)) {
    throw new SlipwayError('The Proxmox address must not hold a user name or a password.', {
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
