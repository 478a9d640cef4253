/** HAProxy in front of the control-plane nodes, and keepalived for the API's virtual IP. */
import { NETWORK_INTERFACE } from '../machines/networkInterface';
import { WORK_FOLDER } from '../machines/preparation';
import { configureDnsmasq, DNSMASQ_CONFIG, dnsmasqConfig, dnsmasqUnit } from './dnsmasq';
import type { BalancedPort } from './networkNeeds';
import type { Backends, Service } from './service';

const HAPROXY = '/etc/haproxy/haproxy.cfg';
const KEEPALIVED = '/etc/keepalived/keepalived.conf';

export function listenSection(
  { name, port, servers, healthPath }: BalancedPort,
  bindAddress = '',
  settings: string[] = [],
  checksTls = healthPath !== undefined,
): string {
  const check = checksTls ? 'check check-ssl verify none' : 'check';
  const lines = [
    `bind ${bindAddress}:${port}`,
    ...settings,
    'balance roundrobin',
    ...(healthPath ? [`option httpchk GET ${healthPath}`] : []),
    `default-server ${check} inter 2s fall 2 rise 2 on-marked-down shutdown-sessions`,
    ...servers.map((server) => `server ${server.name} ${server.address}:${port}`),
  ];
  return [`listen ${name}`, ...lines].join('\n  ');
}

export function haproxyConfig({ api, controlPlanes, needs }: Backends): string {
  const sections = needs?.ports.map((port) => listenSection(port)) ?? [
    listenSection({ ...api, name: 'api', servers: controlPlanes }, '', [], true),
  ];
  return `# Written by Slipway, which replaces it when the control planes change.
global
  log /dev/log local0 notice
  user haproxy
  group haproxy

defaults
  log global
  mode tcp
  option redispatch
  retries 3
  timeout connect 2s
  # Watches and kubectl exec stay quiet for long.
  timeout client 4h
  timeout server 4h

${sections.join('\n\n')}
`;
}

/** Defaults to the virtual IP's last octet, which usually differs between clusters on a network. */
function routerIdOf({ address = '', routerId }: Backends['api']): number {
  return routerId ?? (Number(address.split('.')[3]) || 255);
}

export function keepalivedConfig({ api, self, siblings }: Backends): string {
  // Unicast, since switches and firewalls often drop VRRP's multicast.
  const peers = siblings.map(({ address }) => `    ${address}`);
  const unicast = [`  unicast_src_ip ${self.address}`, '  unicast_peer {', ...peers, '  }'];
  return `# Written by Slipway, which replaces it when the balancers change.
global_defs {
  vrrp_version 3
  enable_script_security
  script_user root
}

vrrp_script haproxy {
  script "/usr/bin/systemctl is-active --quiet haproxy"
  interval 2
  timeout 10
  fall 2
}

vrrp_instance api {
  interface ${NETWORK_INTERFACE}
  virtual_router_id ${routerIdOf(api)}
  # A balancer that comes back leaves the address where it is, so no connection breaks twice.
  state BACKUP
  nopreempt
  priority 100
  advert_int 1
${siblings.length > 0 ? unicast.join('\n') : ''}
  virtual_ipaddress {
    ${api.address}/32
  }
  track_script {
    haproxy
  }
}
`;
}

export const balancer: Service = {
  title: 'the load balancer',

  preparation: (_spec, servesNames) => ({
    files: servesNames ? [dnsmasqUnit] : [],
    repositories: [],
    packages: ['haproxy', 'keepalived', ...(servesNames ? ['dnsmasq-base'] : [])],
    commands: [],
  }),

  preview: (backends) => [
    { path: HAPROXY, content: haproxyConfig(backends) },
    { path: KEEPALIVED, content: keepalivedConfig(backends) },
    ...(backends.needs ? [{ path: DNSMASQ_CONFIG, content: dnsmasqConfig(backends.needs) }] : []),
  ],

  async configure(shell, backends, activity) {
    if (backends.needs) await configureDnsmasq(shell, backends.needs, activity);
    // Validate a draft first, so that a running load balancer never has an invalid config file.
    const draft = `${WORK_FOLDER}/haproxy.cfg`;
    await shell.writeFile({ path: draft, content: haproxyConfig(backends), mode: '0644' });
    await shell.run(['haproxy', '-c', '-f', draft]);
    await shell.run(['mv', draft, HAPROXY]);
    await shell.writeFile({ path: KEEPALIVED, content: keepalivedConfig(backends), mode: '0644' });
    for (const unit of ['haproxy', 'keepalived']) {
      await shell.run(['systemctl', 'enable', unit]);
      await shell.run(['systemctl', 'reload-or-restart', unit], {
        hint: `See \`journalctl -u ${unit}\` on ${shell.machine}, then apply again.`,
      });
    }
  },
};
