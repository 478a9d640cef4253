import ipaddr from 'ipaddr.js';
import { readNetplan } from '../netplan';
import { interfacesOf, reachesGateway, resolveLocally } from '../network';
import { parseFlags } from '../shell/flags';
import {
  joinLines,
  notSimulated,
  ProgramError,
  requireRoot,
  withSubcommands,
  type Program,
} from '../shell/process';
import type { System } from '../system';
import { replaceAddress, setLink } from './links';
import { changeRoute } from './routes';

function addressLines(system: System, isBrief: boolean): string[] {
  return interfacesOf(system).flatMap(({ name, mac, addresses }, index) => {
    const cidrs = addresses.map(({ address, prefix }) => `${address}/${prefix}`);
    const [state, flags, type, scope] =
      name === 'lo'
        ? ['UNKNOWN', 'LOOPBACK', 'loopback', 'host']
        : ['UP', 'BROADCAST,MULTICAST', 'ether', 'global'];
    if (isBrief) return [`${name.padEnd(16)} ${state.padEnd(14)} ${cidrs.join(' ')}`];
    return [
      `${index + 1}: ${name}: <${flags},UP,LOWER_UP> state ${state}`,
      `    link/${type} ${mac}`,
      ...cidrs.map(
        (cidr) => `    inet${cidr.includes(':') ? 6 : ''} ${cidr} scope ${scope} ${name}`,
      ),
    ];
  });
}

function routeLines({ links }: System): string[] {
  return links.flatMap(({ name, gateway, addresses }) => [
    ...(gateway ? [`default via ${gateway} dev ${name}`] : []),
    ...addresses
      .filter(({ address }) => ipaddr.IPv4.isValid(address))
      .map(({ address, prefix }) => {
        const network = ipaddr.IPv4.networkAddressFromCIDR(`${address}/${prefix}`).toString();
        return `${network}/${prefix} dev ${name} proto kernel scope link src ${address}`;
      }),
  ]);
}

function neighbourLines({ links }: System): string[] {
  return links.flatMap((link) => {
    const state = reachesGateway(link) ? 'lladdr 02:00:00:00:00:01 REACHABLE' : 'FAILED';
    return link.gateway ? `${link.gateway} dev ${link.name} ${state}` : [];
  });
}

const ip: Program = (args, process) => {
  const { system, stdout } = process;
  if (args[0] === 'route' && args.includes('blackhole')) return changeRoute(args.slice(1), process);
  if (args[0] === 'link' && args[1] === 'set') return setLink(args.slice(2), process);
  if (args[0] === 'address' && args[1] === 'replace') return replaceAddress(args.slice(2), process);
  const briefOptions = ['-br', '-brief'];
  const words = args.filter((arg) => ![...briefOptions, '-4', 'show'].includes(arg));
  const isAbout = (subject: string): boolean =>
    words.length === 1 && subject.startsWith(words[0] || '-');
  const isBrief = args.some((arg) => briefOptions.includes(arg));
  if (isAbout('address')) return stdout(joinLines(addressLines(system, isBrief)));
  if (isAbout('link') && isBrief)
    return stdout(joinLines(interfacesOf(system).map(({ name, mac }) => `${name} UP ${mac}`)));
  if (isAbout('route')) return stdout(joinLines(routeLines(system)));
  if (isAbout('neighbour')) return stdout(joinLines(neighbourLines(system)));
  throw notSimulated(`the command '${args.join(' ')}'`);
};

/** Lists the TCP ports or Unix sockets that are listening, without a heading. */
const ss: Program = (args, { system, stdout }) => {
  const options = ['H', 'l', 'n'];
  const flags = parseFlags(args, [...options, 't', 'x']);
  const [filter = 'src', wanted, ...more] = flags.operands;
  const isKnown = options.every((option) => flags.has(option)) && flags.has('t') !== flags.has('x');
  if (!isKnown || filter !== 'src' || more.length > 0) {
    throw notSimulated(`the query '${args.join(' ')}'`);
  }
  if (flags.has('x')) {
    const paths = [...system.sockets.keys()].filter((path) => path === (wanted ?? path));
    return stdout(joinLines(paths.map((path) => `u_str LISTEN 0 4096 ${path} 1 * 0`)));
  }
  const endpoints = [...system.listeners]
    .flatMap(([port, { addresses = ['0.0.0.0'] }]) => addresses.map((one) => `${one}:${port}`))
    .filter((endpoint) => wanted === undefined || endpoint === wanted);
  stdout(joinLines(endpoints.map((endpoint) => `LISTEN 0 4096 ${endpoint} 0.0.0.0:*`)));
};

const getent = withSubcommands({
  ahostsv4([name = ''], { system, stdout }) {
    const address = resolveLocally(system, name);
    if (!address) return 2;
    stdout(`${address}       STREAM ${name}\n`);
  },
});

/** Changes a link's setting until the next boot. An empty argument clears the list. */
function setOnLink(key: 'nameservers' | 'searchDomains'): Program {
  return ([name, ...values], process) => {
    const link = process.system.links.find((candidate) => candidate.name === name);
    if (!link) throw new ProgramError(`Failed to resolve interface "${name}": No such device`);
    if (values.length === 0)
      return process.stdout(`Link (${name}): ${link[key]?.join(' ') ?? ''}\n`);
    requireRoot(process, 'Interactive authentication required.');
    link[key] = values.filter((value) => value !== '');
  };
}

const resolvectl = withSubcommands({
  dns: setOnLink('nameservers'),
  domain: setOnLink('searchDomains'),
});

/** `generate` validates the config, and does not change any link. */
const netplan = withSubcommands({
  generate(_args, { system }) {
    readNetplan(system);
  },
});

/** Devices are ready as soon as they are plugged in. */
const udevadm = withSubcommands({ settle() {} });

export const networkPrograms: Record<string, Program> = {
  getent,
  ip,
  netplan,
  resolvectl,
  ss,
  udevadm,
};
