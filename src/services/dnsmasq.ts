/** The dnsmasq config for a cluster's DNS and DHCP, and the dnsmasq service on a load balancer. */
import { NETWORK_INTERFACE } from '../machines/networkInterface';
import { WORK_FOLDER } from '../machines/preparation';
import type { GuestFile, Shell } from '../machines/shell';
import { startUnit } from '../machines/systemd';
import { numberToAddress, subnetOf } from '../spec/addresses';
import type { Activity } from '../support/activity';
import type { DhcpNeeds, DnsRecord, NetworkNeeds } from './networkNeeds';

export const DNSMASQ_CONFIG = '/etc/slipway-dnsmasq.conf';
const UNIT = 'slipway-dnsmasq';

// Debian's own unit would conflict with systemd-resolved on port 53 as soon as it is installed.
export const dnsmasqUnit: GuestFile = {
  path: `/etc/systemd/system/${UNIT}.service`,
  mode: '0644',
  content: `[Unit]
Description=The cluster's DNS
Wants=network-online.target
After=network-online.target

[Service]
Type=forking
ExecStart=/usr/sbin/dnsmasq --conf-file=${DNSMASQ_CONFIG}
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
`,
};

export function recordLines(records: DnsRecord[]): string[] {
  return records.map(({ name, address, kind }) =>
    kind === 'wildcard' ? `address=/${name}/${address}` : `host-record=${name},${address}`,
  );
}

/** The options carry a tag, so that they reach no other client of the same server. */
export function reservationLines(dhcp: DhcpNeeds, tag: string): string[] {
  const { reservations, gateway, nameServers, mtu } = dhcp;
  const options = [`router,${gateway}`, `dns-server,${nameServers.join(',')}`];
  if (mtu) options.push(`mtu,${mtu}`);
  return [
    ...reservations.map(({ mac, address }) => `dhcp-host=${mac},set:${tag},${address}`),
    ...options.map((option) => `dhcp-option=tag:${tag},option:${option}`),
  ];
}

function dhcpLines(dhcp: DhcpNeeds): string[] {
  const [subnet] = subnetOf(dhcp.gateway, dhcp.prefix).split('/');
  const mask = numberToAddress(2 ** 32 - 2 ** (32 - dhcp.prefix));
  return [
    `dhcp-range=${subnet},static,${mask}`,
    '# No other machine gets an answer.',
    'dhcp-ignore=tag:!known',
    'leasefile-ro',
    ...reservationLines(dhcp, 'cluster'),
  ];
}

export function dnsmasqConfig({ zone, records, forwarders, dhcp }: NetworkNeeds): string {
  return [
    '# Written by Slipway, which replaces it when the machines change.',
    `interface=${NETWORK_INTERFACE}`,
    'except-interface=lo',
    '# Takes up the floating address whenever it comes here.',
    'bind-dynamic',
    'no-hosts',
    'no-resolv',
    ...forwarders.map((address) => `server=${address}`),
    `local=/${zone}/`,
    ...recordLines(records),
    ...(dhcp ? dhcpLines(dhcp) : []),
    '',
  ].join('\n');
}

export async function configureDnsmasq(
  shell: Shell,
  needs: NetworkNeeds,
  activity: Activity,
): Promise<void> {
  const content = dnsmasqConfig(needs);
  const isActive =
    (await shell.attempt(['systemctl', 'is-active', '--quiet', UNIT])).exitCode === 0;
  // dnsmasq reads its config only at startup, and the cluster has no DNS during a restart.
  if (isActive && (await shell.readFile(DNSMASQ_CONFIG)) === content) return;
  const draft = `${WORK_FOLDER}/dnsmasq.conf`;
  await shell.writeFile({ path: draft, content, mode: '0644' });
  await shell.run(['dnsmasq', '--test', `--conf-file=${draft}`]);
  // Stop dnsmasq first, so that a running dnsmasq always matches the file on disk.
  await shell.run(['systemctl', 'stop', UNIT]);
  await shell.run(['mv', draft, DNSMASQ_CONFIG]);
  await startUnit(shell, UNIT, activity);
}
