import { notSimulated, requireRoot, type Process } from '../shell/process';

/** `ip route` with a verb. Only blackhole routes can be changed. */
export function changeRoute(args: string[], process: Process): void {
  const { blackholes } = process.system;
  const line = args.join(' ');
  requireRoot(process, 'RTNETLINK answers: Operation not permitted');
  const address = /^replace blackhole ([\d.]+) proto kernel$/.exec(line)?.[1];
  if (address) blackholes.add(address);
  else if (line === 'flush type blackhole proto kernel') blackholes.clear();
  else throw notSimulated(`the command 'route ${line}'`);
}
