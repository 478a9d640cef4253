// Real kubeadm, kubelet, kube-proxy, CoreDNS and netplan, with IPv4 and IPv6.
import { expect, test } from 'vitest';
import { powerOnContainer } from './guests/container';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { awaitNodes, LAB_IMAGES, nodesOf } from './kubernetes/cluster';
import { readFromPod, serveFromPod } from './kubernetes/pods';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const [CONTROL_PLANE, WORKER] = ['plain-cp-1', 'plain-general-1'];
const ipv6 = { addresses: '2001:db8:1::50-6f/64', gateway: 'fe80::1' };

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

const output = (name, line) => lab.outputOf(lab.machine(name), line);
const askApiOverIpv6 = () =>
  output(
    WORKER,
    'curl -sS --cacert /etc/kubernetes/pki/ca.crt https://[2001:db8:1::50]:6443/livez',
  );

async function apply(kubeletConfiguration?) {
  const kubeadm = { ...LAB_IMAGES, kubeletConfiguration };
  await lab.useExample('kubeadm-minimal', { network: { cni: 'none', ipv6 }, kubeadm });
  await lab.slipway('apply', '--yes');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
}

test('each node has both families, and the API is certified for both', async () => {
  await apply();
  expect(await nodesOf(lab)).toMatchObject([
    {
      addresses: ['192.0.2.70', '2001:db8:1::50'],
      podCidrs: ['10.244.0.0/24', 'fd00:10:244::/64'],
    },
    { addresses: ['192.0.2.71', '2001:db8:1::51'] },
  ]);
  expect(await output(WORKER, 'ip -6 route show default')).toContain('via fe80::1 dev eth0');
  expect(await askApiOverIpv6()).toBe('ok');
});

test('a pod reaches a dual-stack Service on another node over IPv4 and IPv6', async () => {
  await installBridgeCni(lab);
  await awaitNodes(lab, 'Ready', (node) => node.ready);
  await serveFromPod(lab, WORKER, 'both');
  const patch = JSON.stringify({ spec: { ipFamilyPolicy: 'RequireDualStack' } });
  const service = await lab.kubectl(['patch', 'service/both', `--patch=${patch}`, '-ojson']);
  const [first, second] = JSON.parse(service).spec.clusterIPs;
  expect([first, second]).toEqual([
    expect.stringMatching(/^10\./),
    expect.stringMatching(/^fd00:10:96:/),
  ]);
  expect(await readFromPod(lab, CONTROL_PLANE, 'over-ipv4', first)).toBe('both');
  expect(await readFromPod(lab, CONTROL_PLANE, 'over-ipv6', `[${second}]`)).toBe('both');
});

test('the certificate keeps the address through new settings and a renewal', async () => {
  await apply({ maxPods: 99 });
  await lab.slipway('certs', '--renew', '--yes');
  expect(await askApiOverIpv6()).toBe('ok');
});

test('a node has its address, and forwards IPv6, after a reboot', async () => {
  await lab.reboot(lab.machine(WORKER));
  expect(await output(WORKER, 'ip -brief address show eth0')).toContain('2001:db8:1::51/64');
  expect(await output(WORKER, 'cat /proc/sys/net/ipv6/conf/eth0/forwarding')).toBe('1');
});
