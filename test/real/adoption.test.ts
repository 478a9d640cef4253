// A real container that Slipway did not make joins a cluster and is given back. k3s is the stand-in.
import { expect, test } from 'vitest';
import { powerOnContainer } from './guests/container';
import type { Lab, LabMachine } from './lab/lab';
import { storyInLab } from './lab/story';

const NODE = 'tiny-general-1';
const container = { vmid: 300, host: 'pve1', type: 'lxc' } as LabMachine;
const OWNERS_SETUP = `
useradd --create-home ada
echo root:first-password | chpasswd
mkdir -p /srv/films && echo kept >/srv/films/list
echo '192.0.2.9 nas' >>/etc/hosts
echo 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGb2XQ5vRk0m3tYx7wq1uJ9cN4sP8eL6hZ0aVdK2fTnB ada' >/root/.ssh/authorized_keys
`;
const OWNERS_FILES = `
cat /etc/hostname /etc/hosts /root/.ssh/authorized_keys /srv/films/list /etc/apt/sources.list.d/*
grep -E '^(root|ada):' /etc/shadow
`;
const TRACES = `find / -xdev ! -type d \\( -path '*slipway*' -o -path '*k3s*' -o -path '*rancher*' -o -name kubectl \\)`;

let lab: Lab;
let before: { files: string; config: object };
storyInLab(powerOnContainer, (started) => (lab = started));

async function inside(script: string): Promise<string> {
  const command = ['sh', '-ec', script];
  const { exitCode, stdout, stderr } = await lab.backend.execInContainer(container.vmid, command);
  expect(exitCode, String(stderr)).toBe(0);
  return String(stdout).trim();
}

function configNow(): object {
  const { config, rawKeys } = lab.simulator.state.guests.get(container.vmid);
  return { ...config, rawKeys };
}

function useSpec(workers?: object): Promise<void> {
  const small = { api: undefined, addons: undefined, controlPlane: { count: 1 } };
  return lab.useExample('k3s-lxc', { ...small, workers, ssh: { password: { env: 'PASSWORD' } } });
}

async function adopt(): Promise<void> {
  await useSpec({ general: { count: 1 } });
  await lab.slipway('adopt', NODE, String(container.vmid), '--yes');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
  expect(JSON.parse(await lab.slipway('status', '--json')).state).toBe('ready');
  expect(await lab.outputOf(lab.machine(NODE), 'hostname; systemctl is-active k3s-agent')).toBe(
    `${NODE}\nactive`,
  );
}

async function expectGivenBack(traces: string): Promise<void> {
  expect(configNow()).toEqual(before.config);
  expect(await inside(OWNERS_FILES)).toBe(before.files);
  expect(await inside(TRACES)).toBe(traces);
  expect(await inside('systemctl is-system-running --wait')).toBe('running');
}

test('it becomes a worker', async () => {
  lab.env.PASSWORD = 'another-password';
  lab.simulator.addGuest({
    vmid: container.vmid,
    // The lab boots a disk that is named after Debian.
    name: 'debian-13-media',
    kind: 'lxc',
    address: '192.0.2.108',
    running: false,
    config: { unprivileged: null, description: 'Films\n', tags: 'media' },
  });
  await lab.power(container, 'start');
  await useSpec();
  await lab.slipway('apply', '--yes');
  await inside(OWNERS_SETUP);
  before = { files: await inside(OWNERS_FILES), config: configNow() };
  expect(await inside(TRACES)).toBe('');

  await adopt();
  expect(await inside(TRACES)).toContain('/usr/local/bin/k3s');
});

test("it is given back when it leaves the spec, without harm to a pod's volumes", async () => {
  const volume = '/var/lib/rancher/k3s/storage/claim';
  const mounted = '/var/lib/kubelet/pods/one/volume';
  await inside(`mkdir -p ${volume} ${mounted}; touch ${volume}/data`);
  const program = '/usr/local/bin/ctr';
  await inside(`rm ${program}; echo mine >${program}`);
  await inside(`mount --bind /srv/films ${mounted}`);
  await useSpec();
  await lab.slipway('apply', '--yes', '--allow-delete');

  await expectGivenBack(`${volume}/data`);
  expect(await inside('ls -A /var/lib/kubelet')).toBe('');
  expect(await inside(`cat ${program}`)).toBe('mine');
  await inside(`rm -r ${volume} ${program}`);
});

test('it is adopted again, and given back by a destroy while it is off', async () => {
  await adopt();
  await lab.power(container, 'stop');
  await lab.slipway('destroy', '--yes');

  await expectGivenBack('');
  expect([...lab.simulator.state.guests.values()].map(({ vmid }) => vmid)).toContain(300);
  expect(lab.machines()).toEqual([]);
});
