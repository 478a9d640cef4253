import { expect } from 'vitest';
import type { Lab } from '../lab/lab';
import { awaitNodes, type NodeFacts } from './cluster';

function installScript(node: NodeFacts, others: NodeFacts[]): string {
  const ranges = node.podCidrs?.map((subnet) => [{ subnet }]);
  const ipam = { type: 'host-local', ranges, dataDir: '/run/cni' };
  const bridge = { type: 'bridge', isDefaultGateway: true, hairpinMode: true, ipam };
  const network = { cniVersion: '1.0.0', name: 'pods', plugins: [bridge] };
  const routes = others.flatMap(({ podCidrs = [], addresses }) =>
    podCidrs.map((cidr, index) => `ExecStart=ip route replace ${cidr} via ${addresses[index]}`),
  );
  return `
cat >/etc/systemd/system/pod-routes.service <<END
[Unit]
Wants=network-online.target
After=network-online.target
[Service]
Type=oneshot
${routes.join('\n')}
[Install]
WantedBy=multi-user.target
END
systemctl daemon-reload
systemctl --quiet enable --now pod-routes
echo '${JSON.stringify(network)}' >/etc/cni/net.d/10-pods.conflist
`;
}

/** The simplest pod network: a bridge on each node, and a route to each of the others. */
export async function installBridgeCni(lab: Lab): Promise<void> {
  const nodes = await awaitNodes(lab, 'given a pod CIDR', (node) => node.podCidr);
  for (const node of nodes) {
    const machine = lab.machine(node.name);
    const others = nodes.filter((other) => other !== node);
    expect(await lab.ssh(machine, installScript(node, others))).toMatchObject({ exitCode: 0 });
  }
}
