import { isIP } from 'node:net';
import { linesOf, notSimulated, ProgramError } from '../shell/process';

export interface TrackedScript {
  command: string;
  weight: number;
}

export interface VrrpInstance {
  card: string;
  routerId: number;
  priority: number;
  preempts: boolean;
  password?: string;
  source?: string;
  /** Empty for multicast. */
  peers: string[];
  addresses: string[];
  scripts: TrackedScript[];
}

interface Statement {
  keyword: string;
  words: string[];
  block: Statement[];
}

/** The keywords allowed in each block. Blocks that only list names or addresses are omitted. */
const keywords: Record<string, string | undefined> = {
  '': 'global_defs vrrp_script vrrp_instance',
  global_defs: `router_id enable_script_security script_user vrrp_version max_auto_priority
    vrrp_garp_master_refresh vrrp_garp_master_delay vrrp_check_unicast_src`,
  vrrp_script: 'script interval timeout weight rise fall user init_fail',
  vrrp_instance: `state interface virtual_router_id priority advert_int nopreempt preempt_delay
    version authentication unicast_src_ip unicast_peer check_unicast_src virtual_ipaddress
    track_script garp_master_refresh`,
  authentication: 'auth_type auth_pass',
};

function parseBlock(tokens: string[], parent: string): Statement[] {
  const block: Statement[] = [];
  for (let keyword; (keyword = tokens.shift()) !== (parent ? '}' : undefined);) {
    if (keyword === undefined) throw new ProgramError(`There are 1 missing '}'s in ${parent}`);
    if (keyword === '\n') continue;
    if (keywords[parent]?.split(/\s+/).includes(keyword) === false) {
      throw notSimulated(`the keyword '${keyword}'`);
    }
    const end = tokens.findIndex((token) => ['\n', '{', '}'].includes(token));
    const words = tokens.splice(0, end).map((word) => word.replace(/^"|"$/g, ''));
    const opens = tokens[0] === '{' && tokens.shift();
    block.push({ keyword, words, block: opens ? parseBlock(tokens, keyword) : [] });
  }
  return block;
}

function find(parent: Statement | undefined, keyword: string): Statement | undefined {
  return parent?.block.find((statement) => statement.keyword === keyword);
}

function valueIn(parent: Statement | undefined, keyword: string): string | undefined {
  return find(parent, keyword)?.words.join(' ');
}

function listIn(parent: Statement, keyword: string): string[] {
  return find(parent, keyword)?.block.map((item) => item.keyword) ?? [];
}

function numberIn(instance: Statement, keyword: string, fallback?: string): number {
  const value = Number(valueIn(instance, keyword) ?? fallback);
  if (Number.isInteger(value) && value >= 1 && value <= 255) return value;
  throw new ProgramError(`(${instance.words.join()}) ${keyword} must be between 1 & 255`);
}

function scriptNamed(name: string, statements: Statement[]): TrackedScript {
  const script = statements.find(
    ({ keyword, words }) => keyword === 'vrrp_script' && words[0] === name,
  );
  if (!script) throw new ProgramError(`track script ${name} not found`);
  const command = valueIn(script, 'script') ?? '';
  return { command, weight: Number(valueIn(script, 'weight') ?? 0) };
}

function instanceOf(instance: Statement, statements: Statement[]): VrrpInstance {
  const addresses = listIn(instance, 'virtual_ipaddress').map((cidr) => cidr.replace(/\/\d+$/, ''));
  const peers = listIn(instance, 'unicast_peer');
  if (addresses.length === 0) throw new ProgramError('No VIP specified; at least one is required');
  const invalid = [...addresses, ...peers].find((address) => !isIP(address));
  if (invalid) throw new ProgramError(`invalid IP address ${invalid}`);
  return {
    card: valueIn(instance, 'interface') ?? '',
    routerId: numberIn(instance, 'virtual_router_id'),
    priority: numberIn(instance, 'priority', '100'),
    preempts: !find(instance, 'nopreempt') || valueIn(instance, 'state') === 'MASTER',
    password: valueIn(find(instance, 'authentication'), 'auth_pass')?.slice(0, 8),
    source: valueIn(instance, 'unicast_src_ip'),
    peers,
    addresses,
    scripts: listIn(instance, 'track_script').map((name) => scriptNamed(name, statements)),
  };
}

export function parseKeepalivedConfig(text: string): VrrpInstance[] {
  const tokens = linesOf(text).flatMap((line) => [
    ...(line.replace(/(^|\s)[#!].*/, '').match(/"[^"]*"|[{}]|[^\s{}]+/g) ?? []),
    '\n',
  ]);
  const statements = parseBlock(tokens, '');
  return statements
    .filter(({ keyword }) => keyword === 'vrrp_instance')
    .map((instance) => instanceOf(instance, statements));
}
