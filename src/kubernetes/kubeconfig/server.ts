import { SlipwayError } from '../../support/errors';

/** The API's URL. A replacement that is only a host keeps the port of the original. */
export function resolveServer(original: string, replacement?: string): string {
  const address = (replacement ?? original).trim();
  if (address.includes('://')) {
    parseUrl(address, address);
    return address;
  }
  const isBareIpv6 = /^[\da-f]*(:[\da-f.]*){2,}$/i.test(address);
  const host = isBareIpv6 ? `[${address}]` : address;
  const url = parseUrl(`https://${host}`, address);
  if (!/:\d+(\/|$)/.test(host) && URL.canParse(original)) url.port = new URL(original).port;
  return url.href.replace(/\/$/, '');
}

function parseUrl(url: string, typed: string): URL {
  if (/^https?:\/\/\S+$/i.test(url) && URL.canParse(url)) return new URL(url);
  throw new SlipwayError(`${JSON.stringify(typed)} is not a valid Kubernetes API address.`, {
    hint: 'Use an address such as https://192.0.2.10:6443.',
  });
}
