// Real cloud-init, netplan and networkd set up a second NIC, on a bridge of its own.
import { expect, test } from 'vitest';
import { powerOnContainer } from './guests/container';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const [FIRST, LATER] = ['homelab-first-1', 'homelab-later-1'];
const ADDRESSES = { [FIRST]: '198.51.100.10', [LATER]: '198.51.100.11' };

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

const output = (name, line) => lab.outputOf(lab.machine(name), line);
const sshBannerOf = (address) => `timeout 5 bash -c 'head -c 4 </dev/tcp/${address}/22'`;

async function apply(later) {
  await lab.useExample('k3s-minimal', {
    networks: { storage: { bridge: 'vmbr1', mtu: 1400, addresses: '198.51.100.10-29/24' } },
    api: undefined,
    controlPlane: { count: 1 },
    workers: { first: { count: 1, nics: ['storage'] }, later: { count: 1, ...later } },
  });
  await lab.slipway('apply', '--yes');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
}

async function expectConnected() {
  for (const [from, to] of [
    [FIRST, LATER],
    [LATER, FIRST],
  ]) {
    expect(await output(from, sshBannerOf(ADDRESSES[to]))).toBe('SSH-');
    expect(await output(from, `ip route get ${ADDRESSES[to]}`)).toContain('dev eth1');
    expect(await output(from, 'ip link show eth1')).toContain('mtu 1400');
    expect(await output(from, 'ip route show default')).toMatch(/^default .* dev eth0 [^\n]*$/);
  }
}

test('a new machine gets the NIC, which one without it cannot reach', async () => {
  await apply({});
  expect(await output(FIRST, 'ip -brief address show eth1')).toContain(`${ADDRESSES[FIRST]}/24`);
  expect((await lab.ssh(lab.machine(LATER), sshBannerOf(ADDRESSES[FIRST]))).stdout).toBe('');
});

test('a running machine gets it without a reboot', async () => {
  const started = () => output(LATER, 'systemctl show --property=UserspaceTimestampMonotonic');
  const before = await started();
  await apply({ nics: ['storage'] });
  await expectConnected();
  expect(await started()).toBe(before);
});

test('both have it after a reboot', async () => {
  for (const name of [FIRST, LATER]) await lab.reboot(lab.machine(name));
  await expectConnected();
});
