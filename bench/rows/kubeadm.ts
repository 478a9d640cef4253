import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import type { Cluster } from '../../src/distributions/distribution';
import { apiName } from '../../src/distributions/endpoint';
import { initConfig, joinConfig } from '../../src/distributions/kubeadm/config';
import { kubeadm } from '../../src/distributions/kubeadm/driver';
import { readSpecFile } from '../../src/engine/connections/userFiles';
import { ensureSshKey, sshKeyPath } from '../../src/machines/access/home';
import type { PlannedMachine } from '../../src/engine/model/plan';
import type { AddressedMachine, BootInputs, VmSystem } from '../../src/machines/system';
import { powerOnContainer } from '../../test/real/guests/container';
import { LAB_IMAGES, nodesOf } from '../../test/real/kubernetes/cluster';
import { Lab } from '../../test/real/lab/lab';
import { run } from '../../test/real/lab/programs';
import { IS_TRIAL, record, seconds, timed, times } from '../harness/results';
import { downloadImage } from '../harness/someSteps';

const WORKERS = IS_TRIAL ? 1 : 2;

interface Start {
  lab: Lab;
  folder: string;
  specFile: string;
  image: string;
  placements: PlannedMachine[];
}

/** Gives `race` a new lab, in which the image is already downloaded. */
async function inNewLab(race: (start: Start) => Promise<number>): Promise<number> {
  const lab = await Lab.start(powerOnContainer);
  try {
    const workers = { general: { count: WORKERS } };
    const changes = { network: { cni: 'none' }, kubeadm: LAB_IMAGES, workers };
    await lab.useExample('kubeadm-minimal', changes);
    const folder = dirname(lab.computer.kubeconfig);
    const specFile = lab.spec;
    const env = { ...lab.simulator.env, SLIPWAY_HOME: folder, KUBECONFIG: lab.computer.kubeconfig };
    const { image, machines } = await downloadImage(env, specFile);
    return await race({ lab, folder, specFile, image: image.volid, placements: machines });
  } finally {
    await lab.close();
  }
}

async function withSlipway({ lab }: Start): Promise<number> {
  const elapsed = await timed(() => lab.slipway('apply', '--yes'));
  expect(await nodesOf(lab)).toHaveLength(1 + WORKERS);
  return elapsed;
}

/** Writes what rivals/kubeadm.sh reads about one machine, and returns its folder. */
async function writeMachine(
  start: Start,
  cluster: Cluster,
  machine: AddressedMachine,
): Promise<string> {
  const { vmid, name, host, storage } = start.placements.find((each) => each.name === machine.name);
  const folder = join(start.folder, name);
  const bootInputs = { publicKey: await ensureSshKey(start.folder) } as BootInputs;
  const { files, ssh } = await (kubeadm.system(cluster, machine) as VmSystem).makeBootMedia(
    bootInputs,
  );
  const sshConfig = [
    ...[`HostName ${machine.address}`, `User ${ssh.user}`, 'BatchMode yes', 'ConnectTimeout 1'],
    ...[`IdentityFile ${sshKeyPath(start.folder)}`, `UserKnownHostsFile ${folder}/known_hosts`],
  ];
  const written = {
    ...Object.fromEntries(Object.entries(files).map(([file, text]) => [`seed/${file}`, text])),
    facts: [vmid, name, host, storage, machine.mac].join(' '),
    hosts: `${cluster.apiAddress} ${apiName(cluster)}`,
    known_hosts: `${machine.address} ${ssh.hostKey}`,
    ssh_config: sshConfig.join('\n'),
    'kubeadm.yaml':
      machine.role === 'control-plane'
        ? initConfig(cluster, machine)
        : joinConfig(cluster, machine, { token: 'JOIN_TOKEN', caCertHash: 'CA_HASH' }),
  };
  mkdirSync(join(folder, 'seed'), { recursive: true });
  for (const [file, text] of Object.entries(written))
    writeFileSync(join(folder, file), `${text}\n`);
  return folder;
}

async function withScript(start: Start): Promise<number> {
  const { lab, specFile, image } = start;
  const { spec, machines } = await readSpecFile(specFile);
  const cluster = { spec, version: spec.version, apiAddress: machines[0].address };
  const folders = await Promise.all(
    machines.map((machine) => writeMachine(start, cluster, machine as AddressedMachine)),
  );
  const command = ['bash', 'bench/rivals/kubeadm.sh', image, ...folders];
  const elapsed = await timed(() => run(command, { env: { ...lab.simulator.env } }));

  const admin = readFileSync(join(folders[0], 'admin.conf'), 'utf8');
  writeFileSync(lab.computer.kubeconfig, admin.replace(apiName(cluster), cluster.apiAddress));
  expect(await nodesOf(lab)).toHaveLength(1 + WORKERS);
  return elapsed;
}

test('kubeadm', async () => {
  // Slipway goes first, so that the script is the one to find the disk cache warm.
  const ours = await inNewLab(withSlipway);
  const script = await inNewLab(withScript);
  record('kubeadm', {
    work: `kubeadm on 1 + ${WORKERS} real guests, against a plain script`,
    measured: `${seconds(ours)} against ${seconds(script)}: ${times(script / ours)} as fast`,
    target: 'Faster',
    isMet: ours < script,
  });
});
