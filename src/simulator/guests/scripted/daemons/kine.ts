import { parseFlags } from '../shell/flags';
import { notSimulated, type Process, type Program } from '../shell/process';
import type { Listener } from '../system';
import { openDatabase } from './datastore';

function listenOnSocket(
  path: string,
  { system, files, lifetime }: Process,
  listener: Listener,
): void {
  files.write(path, '');
  files.setAttributes(path, { mode: 0o600 });
  system.sockets.set(path, listener);
  lifetime.addEventListener('abort', () => system.sockets.delete(path));
}

function listenOnPort(listenAddress: string, process: Process, listener: Listener): void {
  const [, address, port] = /^(?:\w+:\/\/)?([\d.]+):(\d+)$/.exec(listenAddress) ?? [];
  if (!address) throw notSimulated(`the address '${listenAddress}'`);
  const addresses = address === '0.0.0.0' ? undefined : [address];
  process.system.listen(Number(port), process, { ...listener, addresses });
}

/** By default, kine listens on every address. */
export const kine: Program = (args, process) => {
  const { env } = process;
  const flags = parseFlags(args, ['endpoint=', 'listen-address=', 'metrics-bind-address=']);
  const address = flags.value('listen-address') ?? env.KINE_LISTEN_ADDRESS ?? '0.0.0.0:2379';
  const datastore = openDatabase(flags.value('endpoint') ?? env.KINE_ENDPOINT ?? '', process);
  const listener: Listener = { datastore, accept: (socket) => socket.destroy() };
  const path = /^unix:\/\/(.+)$/.exec(address)?.[1];
  if (path) listenOnSocket(path, process, listener);
  else listenOnPort(address, process, listener);
  process.stderr(`level=info msg="Kine available at ${address}"\n`);
};
