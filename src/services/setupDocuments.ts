/** Config snippets for the DNS, DHCP and load-balancer services on the user's own firewall. */
import { listenSection } from './balancer';
import { recordLines, reservationLines } from './dnsmasq';
import type { DnsRecord, NetworkNeeds, SetupDocument } from './networkNeeds';

const PORT_SETTINGS = ['mode tcp', 'timeout connect 2s', 'timeout client 4h', 'timeout server 4h'];

function unboundLines({ name, address, kind, hasReverse }: DnsRecord): string[] {
  return [
    ...(kind === 'wildcard' ? [`  local-zone: "${name}." redirect`] : []),
    `  local-data: "${name}. A ${address}"`,
    ...(hasReverse ? [`  local-data-ptr: "${address} ${name}."`] : []),
  ];
}

function document(title: string, filename: string, lines: string[]): SetupDocument {
  return { title, filename, text: `${lines.join('\n')}\n` };
}

export function setupDocuments(
  cluster: string,
  balancerAddress: string,
  { records, ports, dhcp }: NetworkNeeds,
): SetupDocument[] {
  const sections = ports.map((port) =>
    listenSection({ ...port, name: `${cluster}-${port.name}` }, balancerAddress, PORT_SETTINGS),
  );
  return [
    document('DNS records for Unbound (pfSense, OPNsense)', 'unbound.conf', [
      'server:',
      ...records.flatMap(unboundLines),
    ]),
    document(`DNS records${dhcp ? ' and DHCP reservations' : ''} for dnsmasq`, 'dnsmasq.conf', [
      ...recordLines(records),
      ...(dhcp ? reservationLines(dhcp, `slipway-${cluster}`) : []),
    ]),
    document('Load balancer pools for HAProxy', 'haproxy.cfg', [sections.join('\n\n')]),
  ];
}
