/** Proxmox creates a guest whose MTU exceeds its bridge's, but then refuses to start it. */
import type { HostInterface } from '../../../proxmox/interfaces';
import type { Problem, SpecPath, Subnet } from '../../../spec/model';
import { DEFAULT_MTU, type HostNetworks } from '../../observe/hostNetworks';
import { problemsWith } from '../../problems';

const { error } = problemsWith({ code: 'placement' });

/** An interface without its own MTU has the lowest MTU of its underlying interfaces. */
function mtuOf(name: string, interfaces: HostInterface[]): number {
  const own = interfaces.find((candidate) => candidate.name === name);
  if (own?.mtu) return own.mtu;
  const vlanParent = /^(.+)\.\d+$/.exec(name)?.[1];
  const lower = vlanParent ? [vlanParent] : (own?.lower ?? []);
  const others = interfaces.filter((other) => other !== own);
  return lower.length > 0 ? Math.min(...lower.map((port) => mtuOf(port, others))) : DEFAULT_MTU;
}

/** A host's interface list omits VNets, so their MTU is unknown. */
export function checkMtu(
  { bridge, mtu, path }: Pick<Subnet, 'bridge' | 'mtu'> & { path: SpecPath },
  host: string,
  networks: HostNetworks,
): Problem[] {
  const interfaces = networks.get(host) ?? [];
  if (mtu === undefined || !interfaces.some(({ name }) => name === bridge)) return [];
  const most = mtuOf(bridge, interfaces);
  if (mtu <= most) return [];
  const message = `The bridge ${bridge} on ${host} has an MTU of ${most}, so Proxmox would not start a machine with ${mtu}. Lower \`mtu\`, or raise the bridge's MTU under ${host} > System > Network.`;
  return [{ ...error([...path, 'mtu'], message), choices: [String(most)] }];
}
