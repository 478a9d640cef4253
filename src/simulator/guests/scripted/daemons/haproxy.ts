import { answer } from '../../kubeApi/routes';
import { findListener, interfacesOf } from '../network';
import { parseFlags } from '../shell/flags';
import { type Process, type Program, ProgramError } from '../shell/process';
import type { Listener, System } from '../system';
import { forwarder } from './forwarder';
import { parseHaproxyConfig, type Proxy, type Server } from './haproxyConfig';

function passesCheck(backend: Proxy, server: Server, listener: Listener | undefined): boolean {
  if (!server.isChecked) return true;
  if (!backend.checkPath) return listener !== undefined;
  if (!listener?.api || !server.checksWithTls) return false;
  const { status } = answer(listener.api.cluster, { method: 'GET', url: backend.checkPath });
  return backend.expectedStatus?.split(',').includes(String(status)) ?? status < 400;
}

/** A server without a health check stays in the rotation even if nothing listens there. */
function serversInTurn(system: System, proxies: Proxy[], port: number): (Listener | undefined)[] {
  const frontend = proxies.find(({ binds }) => binds.some((bind) => bind.port === port));
  const named = proxies.find(({ kind, name }) => kind !== 'frontend' && name === frontend?.backend);
  const backend = named ?? frontend;
  // In HTTP mode, a TLS handshake is a bad request.
  if (frontend?.mode !== 'tcp' || backend?.mode !== 'tcp') return [];
  return backend.servers.flatMap((server) => {
    const listener = findListener(system, server.host, server.port);
    return passesCheck(backend, server, listener) ? [listener] : [];
  });
}

function checkBindable(
  address: string | undefined,
  port: number,
  { system, files }: Process,
): void {
  const own = interfacesOf(system).flatMap(({ addresses }) => addresses);
  if (!address || own.some((one) => one.address === address)) return;
  if (files.readText('/proc/sys/net/ipv4/ip_nonlocal_bind') === '1\n') return;
  throw new ProgramError(
    `[ALERT] cannot bind socket (Cannot assign requested address) for [${address}:${port}]`,
  );
}

export const haproxy: Program = (args, process) => {
  const { system, files, service } = process;
  const flags = parseFlags(args, ['c', 'q', 'f=']);
  const file = flags.value('f');
  if (!file) throw new ProgramError('Usage : haproxy [-f <cfgfile|cfgdir>]* [ -c ] [ -q ]');
  const read = (): Proxy[] => parseHaproxyConfig(files.readText(file), file);
  let proxies = read();
  if (flags.has('c')) return;

  // A reload keeps existing connections open.
  function load(): void {
    const loaded = read();
    const binds = loaded.flatMap((proxy) => proxy.binds);
    for (const { address, port } of binds) checkBindable(address, port, process);
    proxies = loaded;
    for (const { address, port } of binds.filter((bind) => !system.listeners.has(bind.port))) {
      const listener = forwarder(() => serversInTurn(system, proxies, port));
      system.listen(port, process, { ...listener, addresses: address ? [address] : undefined });
    }
  }
  load();
  if (service) service.reload = load;
};
