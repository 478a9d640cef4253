import { linesOf, ProgramError } from '../shell/process';

export interface Server {
  host: string;
  port: number;
  isChecked: boolean;
  checksWithTls: boolean;
}

/** A `frontend`, `backend` or `listen` section. */
export interface Proxy {
  kind: string;
  name: string;
  mode: string;
  binds: { address?: string; port: number }[];
  servers: Server[];
  backend?: string;
  checkPath?: string;
  expectedStatus?: string;
  serverDefaults: string[];
}

const proxyKinds = ['frontend', 'backend', 'listen'];
const withoutEffect = {
  global:
    /^(log|chroot|user|group|daemon|maxconn|nbthread|hard-stop-after|stats (socket|timeout))\b/,
  proxy:
    /^(log|maxconn|retries|balance (roundrobin|leastconn|source|first)|timeout (connect|client|server|check|queue|tunnel|client-fin|server-fin) \d+(ms|s|m|h|d)?$|option (tcplog|httplog|tcp-check|tcpka|clitcpka|srvtcpka|dontlognull|dontlog-normal|redispatch|log-health-checks))/,
};
const serverOptions =
  /^( (check|check-ssl|backup|verify none|on-marked-down shutdown-sessions|(inter|fastinter|downinter|slowstart|rise|fall|weight|maxconn|maxqueue) \d+(ms|s)?)(?= |$))*$/;

function endpointOf(text: string): { host: string; port: number } | undefined {
  const [, host, port] = /^(.*):(\d+)$/.exec(text) ?? [];
  return host === undefined ? undefined : { host, port: Number(port) };
}

function addServer(proxy: Proxy, [, address = '', ...own]: string[]): boolean {
  const options = [...proxy.serverDefaults, ...own];
  const endpoint = endpointOf(address);
  const hasKnownOptions = serverOptions.test(['', ...options].join(' '));
  // HAProxy verifies certificates by default, which needs a CA file, so require `verify none`.
  const checksWithTls = options.includes('check-ssl');
  if (!endpoint || !hasKnownOptions || (checksWithTls && !options.includes('verify'))) return false;
  proxy.servers.push({ ...endpoint, isChecked: options.includes('check'), checksWithTls });
  return ['backend', 'listen'].includes(proxy.kind);
}

function addBind(proxy: Proxy, [address = '', ...options]: string[]): boolean {
  const endpoint = endpointOf(address);
  if (!endpoint || options.length > 0) return false;
  const isWildcard = ['', '*', '0.0.0.0'].includes(endpoint.host);
  proxy.binds.push({ address: isWildcard ? undefined : endpoint.host, port: endpoint.port });
  return ['frontend', 'listen'].includes(proxy.kind);
}

/** Returns whether the line was recognized. */
function applyLine(proxy: Proxy, line: string): boolean {
  const [keyword, ...words] = line.split(' ');
  if (keyword === 'server') return addServer(proxy, words);
  if (keyword === 'bind') return addBind(proxy, words);
  if (/^mode (tcp|http)$/.test(line)) proxy.mode = words.join();
  else if (keyword === 'default_backend') proxy.backend = words.join();
  else if (keyword === 'default-server') proxy.serverDefaults = words;
  else if (/^(option httpchk|http-check send)\b/.test(line)) {
    proxy.checkPath = words.find((word) => word.startsWith('/')) ?? proxy.checkPath ?? '/';
  } else if (line.startsWith('http-check expect status ')) proxy.expectedStatus = words.at(-1);
  else return withoutEffect.proxy.test(line);
  return true;
}

function checkBackends(proxies: Proxy[]): void {
  for (const { name, mode, backend } of proxies.filter((proxy) => proxy.backend)) {
    const target = proxies.find((proxy) => proxy.kind !== 'frontend' && proxy.name === backend);
    if (target && (mode === 'tcp' || target.mode === mode)) continue;
    throw new ProgramError(
      `[ALERT] config : Proxy '${name}': unable to find required default_backend: '${backend}'.`,
    );
  }
}

export function parseHaproxyConfig(text: string, file: string): Proxy[] {
  const alert = (line: number, message: string): ProgramError =>
    new ProgramError(`[ALERT] config : parsing [${file}:${line}]: ${message}`);
  const lines = linesOf(text).map((line) => line.replace(/#.*/, '').trim().replace(/\s+/g, ' '));
  if (!text.endsWith('\n')) throw alert(lines.length, 'Missing LF on last line');

  const proxies: Proxy[] = [];
  let defaults: Partial<Proxy> = {};
  let section: Proxy | undefined;
  for (const [index, line] of lines.entries()) {
    const [kind = '', name = ''] = line.split(' ');
    if (['global', 'defaults', ...proxyKinds].includes(kind)) {
      const inherited = { mode: 'tcp', serverDefaults: [], ...(kind !== 'defaults' && defaults) };
      section = { ...inherited, kind, name, binds: [], servers: [] };
      if (kind === 'defaults') defaults = section;
      if (proxyKinds.includes(kind)) proxies.push(section);
    } else if (line !== '') {
      const isKnown =
        section?.kind === 'global'
          ? withoutEffect.global.test(line)
          : section && applyLine(section, line);
      if (!isKnown) throw alert(index + 1, `'${line}' is invalid here, or not simulated`);
    }
  }
  checkBackends(proxies);
  return proxies;
}
