/** The user's firewall on the second bridge, configured as the OKD example's plan requires. */
import type { World } from '../system';
import { nameServer, Zone } from './nameServer';
import { addBalancer } from './outsiders';

export const firewall = { bridge: 'vmbr1', address: '198.51.100.1' };

const domain = 'okd.example.com';
const machines = ['cp-1', 'cp-2', 'cp-3', 'general-1', 'general-2', 'bootstrap-1'];
const range = Array.from({ length: 20 }, (_, index) => `198.51.100.${10 + index}`);

/** Returns the firewall's DNS records. */
export function addFirewall(world: World): Zone {
  const { address } = firewall;
  const zone = new Zone();
  for (const name of ['api', 'api-int', '*.apps']) zone.addHost(`${name}.${domain}`, address);
  machines.forEach((name, index) => zone.addHost(`okd-${name}.${domain}`, range[index] ?? ''));
  for (const port of [6443, 22623, 80, 443]) addBalancer(world, { address, port, backends: range });
  world.outsiders?.set(`${address}:53`, nameServer(zone));
  return zone;
}
