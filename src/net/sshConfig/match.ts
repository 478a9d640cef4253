/** Whether a `Host` or a `Match` block applies. */
import { BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { matchesPatterns } from '../sshPatterns';

export interface Candidate {
  /** After `HostName`. */
  host: string;
  originalHost: string;
  user: string;
  localUser: string;
  tag: string;
  isFinalPass: boolean;
}

function isOnNetwork(networks: string[]): boolean {
  const list = new BlockList();
  for (const network of networks) {
    const [address = '', prefix] = network.split('/');
    const family = isIPv6(address) ? 'ipv6' : 'ipv4';
    if (prefix === undefined) list.addAddress(address, family);
    else list.addSubnet(address, Number(prefix), family);
  }
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .some(({ address }) => list.check(address, isIPv6(address) ? 'ipv6' : 'ipv4'));
}

/** Undefined for what Slipway cannot know, such as the result of `exec`. */
function meets(
  criterion: string,
  takeArgument: () => string,
  candidate: Candidate,
): boolean | undefined {
  if (criterion === 'all') return true;
  if (criterion === 'canonical' || criterion === 'final') return candidate.isFinalPass;
  const patterns = takeArgument().split(',');
  const matchesHost = (host: string): boolean =>
    matchesPatterns(
      host.toLowerCase(),
      patterns.map((pattern) => pattern.toLowerCase()),
    );
  switch (criterion) {
    case 'host':
      return matchesHost(candidate.host);
    case 'originalhost':
      return matchesHost(candidate.originalHost);
    case 'user':
      return matchesPatterns(candidate.user, patterns);
    case 'localuser':
      return matchesPatterns(candidate.localUser, patterns);
    case 'tagged':
      return matchesPatterns(candidate.tag, patterns);
    case 'localnetwork':
      return isOnNetwork(patterns);
    default:
      return undefined;
  }
}

export function meetsCriteria(args: string[], candidate: Candidate): boolean {
  const rest = [...args];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, negation, criterion = '', attached] = /^(!?)([^=]*)(?:=(.*))?$/.exec(word) ?? [];
    const takeArgument = (): string => attached ?? rest.shift() ?? '';
    if (meets(criterion.toLowerCase(), takeArgument, candidate) !== !negation) return false;
  }
  return true;
}
