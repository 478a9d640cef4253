import { annotate, Refusal, text, value, type Notes, type Value } from './builders';
import { ANY_CASE_DOMAIN, whole } from './names';

const HOST_AND_PORT = `${ANY_CASE_DOMAIN}(:\\d{1,5})?`;
const IPV6_AND_PORT = '\\[[\\da-fA-F:]+\\](:\\d{1,5})?';
// No quotes, spaces, dollars or semicolons: these addresses go into shells, TOML and apt's config.
const URL_PATH = '(/[\\w.~%+=:@,/-]*)?';
const URL_QUERY = '(\\?[\\w.~%+=:@,/&-]*)?';
const MAX_URL_LENGTH = 2048;

function readUrl(written: string, matcher: RegExp, tidy = asWritten): string | Refusal | undefined {
  if (written.length > MAX_URL_LENGTH) return undefined;
  if (/^(\w+:\/\/)?[^/]*@/.test(written)) {
    return new Refusal(
      'It cannot contain a user name or a password, because plans and logs show it.',
    );
  }
  return matcher.test(written) && URL.canParse(tidy(written)) ? tidy(written) : undefined;
}

function url(expected: string, pattern: string, tidy = asWritten): Value<string> {
  const matcher = whole(pattern);
  const json = { type: 'string', pattern: matcher.source };
  return value(expected, json, (written) => readUrl(written, matcher, tidy));
}

const asWritten = (written: string): string => written;
const withoutLastSlash = (written: string): string => written.replace(/\/+$/, '');
const withHttps = (written: string): string =>
  written.startsWith('https://') ? written : `https://${written}`;

export const baseUrl = url(
  'an http:// or https:// address',
  `https?://${HOST_AND_PORT}${URL_PATH}`,
  withoutLastSlash,
);

export const fileUrl = url(
  'the http:// or https:// address of a file',
  `https?://${HOST_AND_PORT}${URL_PATH}${URL_QUERY}`,
);

export const chartRepository = url(
  'an https://, http:// or oci:// address',
  `(https?|oci)://${HOST_AND_PORT}${URL_PATH}`,
  withoutLastSlash,
);

export const proxmoxEndpoint = url(
  'an address such as https://pve.example.com:8006',
  `(https://)?(${HOST_AND_PORT}|${IPV6_AND_PORT})${URL_PATH}`,
  (written) => withoutLastSlash(withHttps(written)),
);

export const apiServer = url(
  'an address such as https://192.0.2.10:6443',
  `(https://)?${HOST_AND_PORT}/?`,
  (written) => {
    const server = withoutLastSlash(withHttps(written));
    return /:\d+$/.test(server) ? server : `${server}:6443`;
  },
);

export const registryName = text('a registry such as docker.io', whole(HOST_AND_PORT));

/** A single line that a program cannot mistake for a command-line option. */
function readLine(written: string): string | undefined {
  return /^[^-\p{C}]\P{C}{0,2047}$/u.test(written) ? written : undefined;
}

export function line(expected: string): Value<string> {
  return value(expected, { type: ['string', 'number'] }, readLine);
}

/** A file on this computer. A path in a base is rewritten to be relative to the spec's folder. */
export function localPath(expected = 'a path'): Value<string> {
  return annotate(line(expected), { isLocalPath: () => true });
}

/** `isPath` distinguishes a path from a name, for a value that can be either. */
export function pathOrUrl(
  expected: string,
  schemes: string,
  isPath: NonNullable<Notes['isLocalPath']> = () => true,
): Value<string> {
  const matcher = whole(`(${schemes})://${HOST_AND_PORT}${URL_PATH}${URL_QUERY}`);
  const schema = value(expected, { type: ['string', 'number'] }, (written) =>
    written.includes('://') ? readUrl(written, matcher) : readLine(written),
  );
  return annotate(schema, {
    isLocalPath: (written, beside) => !written.includes('://') && isPath(written, beside),
  });
}
