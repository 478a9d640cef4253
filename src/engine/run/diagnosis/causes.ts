/** Identifies the known causes of a failure from the gathered evidence. It does no I/O. */
import { descriptors } from '../../../distributions/descriptors';
import { isIpv4 } from '../../../spec/addresses';
import { listInWords } from '../../../support/format';

export interface Facts {
  /** The error, or the logs that were read. */
  text: string;
  /** Set when the text is from a program on the user's computer. */
  isLocal?: boolean;
  /** Set when the step failed because nothing responded. */
  isUnanswered?: boolean;
  /** Set when a different SSH host key responds at the machine's address. */
  hasOtherHostKey?: boolean;
  /** The state as Proxmox reports it, such as `stopped` or `io-error`. */
  state?: string;
  /** The output of `ip route`, `ip neigh` and `df -P`, if it could be read. */
  routes?: string;
  neighbours?: string;
  disks?: string;
}

export interface Cause {
  /** Completes the words "Likely cause:". */
  what: string;
  remedy: string;
}

const FULL_PERCENT = 98;
const DOWNLOAD = /Failed to fetch|^Err:|curl: \(|pull|failed to resolve reference/i;
const NO_NAME =
  /Temporary failure resolving|Could not resolve|lookup \S+.*(no such host|server misbehaving|i\/o timeout|connection refused|try again)/i;
const NO_WAY =
  /Network is unreachable|No route to host|timed out|i\/o timeout|Timeout was reached|Could not connect|Unable to connect/i;

/** The line about a download that failed for `reason`. Ignores calls to the cluster's own API. */
function failedDownload({ text }: Facts, reason: RegExp): string | undefined {
  return text
    .split('\n')
    .find((line) => DOWNLOAD.test(line) && reason.test(line) && !line.includes('slipway.internal'));
}

function downloadFails(facts: Facts, reason: RegExp): boolean {
  return failedDownload(facts, reason) !== undefined;
}

/** Upstream sites use hostnames and standard ports, so any other address is a mirror. */
function mirrorIn(line: string): string | undefined {
  const [, host = '', port = ''] = /connect to ([\w.-]+)(?::| port )(\d+)/.exec(line) ?? [];
  const isMirror = isIpv4(host) || !['', '80', '443'].includes(port);
  return isMirror ? `${host}:${port}` : undefined;
}

function gatewayFault({ routes, neighbours = '' }: Facts): string | undefined {
  if (routes === undefined) return undefined;
  if (!/^default /m.test(routes)) return 'it has no gateway';
  const gateway = /^default via (\S+)/m.exec(routes)?.[1];
  const entry = neighbours.split('\n').find((line) => line.startsWith(`${gateway} `)) ?? '';
  return /FAILED|INCOMPLETE/.test(entry) ? `its gateway ${gateway} does not respond` : undefined;
}

/** Without a route, DNS fails too, so this reports only the root cause. */
function network(machine: string, facts: Facts): Cause | undefined {
  const noName = failedDownload(facts, NO_NAME);
  const noWay = failedDownload(facts, NO_WAY);
  if (!noName && !noWay) return undefined;
  const fault = gatewayFault(facts);
  if (fault) {
    return {
      what: `${machine} has no route to the internet, because ${fault}`,
      remedy: 'Check `network.gateway`, the bridge and the VLAN.',
    };
  }
  if (noName) {
    const name = /(?:resolving '|resolve host: |lookup )([\w.-]+)/.exec(noName)?.[1];
    const spelling = name ? ` The DNS server must resolve ${name}.` : '';
    return {
      what: `DNS does not work on ${machine}`,
      remedy: `Check \`network.dns\`, which defaults to the gateway.${spelling}`,
    };
  }
  const mirror = noWay && mirrorIn(noWay);
  if (mirror) {
    return {
      what: `${machine} cannot reach the mirror or proxy at ${mirror}`,
      remedy: 'Check its address in `mirrors`, and that it is running.',
    };
  }
  return {
    what: `${machine} has no route to the internet`,
    remedy: 'Check `network.gateway`, the bridge, the VLAN and your firewall, or set `mirrors`.',
  };
}

function missingPackages({ text }: Facts): Cause | undefined {
  const sign =
    /^E: (?:Unable to locate package (\S+)|Package '(\S+)' has no installation candidate)/gm;
  const names = [
    ...new Set([...text.matchAll(sign)].map(([, one, other]) => `\`${one ?? other}\``)),
  ];
  if (names.length === 0) return undefined;
  return {
    what: `apt cannot find the package ${listInWords(names, 'or')}`,
    remedy: 'Correct the name under `packages`.',
  };
}

function missingVersion({ text }: Facts): Cause | undefined {
  const [, version, name] =
    /^E: Version '(\S+?)(?:-\*)?' for '(\S+)' was not found/m.exec(text) ?? [];
  if (!version) return undefined;
  return {
    what: `apt cannot find version ${version} of ${name}`,
    remedy: 'Correct that version in the spec, or update your mirror.',
  };
}

function fullDisk(machine: string, { text, isLocal, disks = '' }: Facts): Cause | undefined {
  const percents = [...disks.matchAll(/ (\d+)% /g)].map(([, percent]) => Number(percent));
  const isFull =
    percents.some((percent) => percent >= FULL_PERCENT) ||
    // Linux reports running out of inotify watches with the same error as a full disk.
    (!isLocal && /^(?!.*inotify).*(no space left on device|enough free space in)/im.test(text));
  if (!isFull) return undefined;
  return {
    what: `the disk of ${machine} is full`,
    remedy: 'Free some space on the disk, or raise `disk`.',
  };
}

type Sign = [shows: (facts: Facts) => boolean, what: string, remedy: string];

const SIGNS: Sign[] = [
  [
    ({ state }) => state === 'io-error',
    'Proxmox paused MACHINE, because its storage is full or broken',
    'Free some space on that storage, then resume the VM.',
  ],
  [
    ({ state, isUnanswered = false }) => state === 'stopped' && isUnanswered,
    'MACHINE is not running',
    'Its task history in Proxmox shows who stopped it. Apply the spec to start it.',
  ],
  [
    ({ text, hasOtherHostKey }) => hasOtherHostKey || /[Dd]uplicate address/.test(text),
    'an address conflict, because another machine has the address of MACHINE',
    "Keep `network.addresses` out of your DHCP server's range.",
  ],
  [
    // The kernel logs a similar message for a pod that exceeds its own memory limit.
    ({ text, isLocal }) =>
      !isLocal &&
      /Out of memory: Killed|oom-kill(?!er|:constraint=CONSTRAINT_MEMCG)|Cannot allocate memory/.test(
        text,
      ),
    'MACHINE ran out of memory',
    'Raise `memory`.',
  ],
  [
    ({ text }) => /time is not in sync/.test(text),
    'MACHINE cannot reach an NTP server',
    'Check `network.gateway`, `network.dns`, and that your firewall lets NTP through. After correcting either key, replace MACHINE.',
  ],
  [
    ({ text }) => /EXPKEYSIG|Expired on \d{4}-/.test(text),
    'the signing key of an apt archive has expired',
    "For Kubernetes, a mirror must also have dl.k8s.io/release/stable.txt, and the Release.key of that minor version's archive. For the operating system's archive, use a newer image.",
  ],
  [
    ({ text }) => /curl: \(22\).* 40[34]\b/.test(text),
    'a file that MACHINE must download does not exist',
    'Check that `version` names a release, and that `mirrors.downloads` has its files if you set it.',
  ],
  [
    ({ text }) => /too many clients already|remaining connection slots are reserved/.test(text),
    'PostgreSQL has reached its connection limit',
    'Raise its `max_connections`.',
  ],
  [
    ({ text }) => /not valid yet|is not yet valid(?!: current time \S+ is after)/.test(text),
    'the clock of MACHINE is wrong',
    'Check the time on its Proxmox host, and that it can reach an NTP server.',
  ],
  [
    (facts) => downloadFails(facts, /unknown authority|local issuer|certificate is NOT trusted/),
    'MACHINE does not trust the certificate of a proxy or mirror',
    'List its CA in `mirrors.caCertificates`.',
  ],
  [
    (facts) => downloadFails(facts, /toomanyrequests|429 Too Many Requests/),
    'a registry is rate-limiting the image pulls of MACHINE',
    'Wait, or set `mirrors.registries`.',
  ],
  [
    ({ text }) =>
      /(does not support|can only be run on).*(x86-64-v\d|v\d microarchitecture)/.test(text),
    'the CPU type of MACHINE is too old for its operating system',
    'Set `cpuType` to `host`, or to a newer type.',
  ],
];

export function causesOf(machine: string, facts: Facts): Cause[] {
  const known = descriptors
    .flatMap(({ knownFailures = [] }) => knownFailures)
    .map(({ pattern, what, remedy }): Sign => [({ text }) => pattern.test(text), what, remedy]);
  const signs = [...known, ...SIGNS]
    .filter(([shows]) => shows(facts))
    .map(([, what, remedy]) => {
      return { what: what.replace('MACHINE', machine), remedy: remedy.replace('MACHINE', machine) };
    });
  const named = [
    fullDisk(machine, facts),
    network(machine, facts),
    missingPackages(facts),
    missingVersion(facts),
  ];
  return [...named.flatMap((cause) => cause ?? []), ...signs];
}
