/** Runs openshift-install, which generates a cluster's certificates and Ignition files. */
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parseDocument } from 'yaml';
import type { BootInputs, Workstation } from '../../machines/system';
import { generateSshKeyPair, publicKeyOf } from '../../net/sshKeys';
import type { Problem } from '../../spec/model';
import { error as problem } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { digestOf, toYaml } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { makeSecretFolder } from '../../support/secretFolder';
import { MINUTE } from '../../support/wait';
import { ToolError } from '../../tools/program';
import type { ToolNeed } from '../../tools/toolbox';
import type { PlannedCluster } from '../distribution';
import { keepSecrets } from '../keptSecrets';
import {
  checkPullSecret,
  installConfig,
  reservesControlPlanes,
  settingsDigest,
} from './installConfig';
import { okdSecrets, readInstallation, type Installation, type OkdSecrets } from './secrets';
import { OPENSHIFT_INSTALL } from './tool';

const INSTALL_CONFIG = 'install-config.yaml';

export function installerFor(version: string): ToolNeed {
  return { ...OPENSHIFT_INSTALL, version };
}

export function runInstaller(
  { toolbox }: Workstation,
  version: string,
  args: string[],
  activity: Activity,
): Promise<string> {
  return toolbox.run(installerFor(version), args, { timeoutMs: 5 * MINUTE }, activity);
}

/** Uses a throwaway key and no pull secret, because a plan stores nothing. */
export async function checkInstallConfig(
  { spec, version, secretsId }: PlannedCluster,
  workstation: Workstation,
  activity: Activity,
): Promise<Problem[]> {
  // The installer runs only once for a cluster.
  if (secretsId) return [];
  const publicKey = publicKeyOf(generateSshKeyPair(spec.name).privateKey);
  const folder = await makeSecretFolder('slipway-okd-');
  try {
    const config = toYaml(installConfig(spec, { publicKey }));
    await writeFile(join(folder, INSTALL_CONFIG), config, { mode: 0o600 });
    await runInstaller(workstation, version, ['create', 'manifests', `--dir=${folder}`], activity);
    return [];
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const reason = (error.evidence ?? error.message).replace(/\s+/g, ' ');
    const message = `openshift-install does not accept the settings of ${spec.name}. Correct the spec or its \`okd.installConfig\`. The installer reported: ${reason}`;
    return [problem(['okd', 'installConfig'], message)];
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function reserveControlPlanes(folder: string): Promise<void> {
  const manifests = join(folder, 'manifests');
  const name = (await readdir(manifests)).find((file) => file.startsWith('cluster-scheduler-02-'));
  if (!name) {
    throw new SlipwayError('openshift-install did not generate the scheduler manifest.', {
      hint: 'Choose another `version`, or update Slipway.',
    });
  }
  const document = parseDocument(await readFile(join(manifests, name), 'utf8'));
  document.setIn(['spec', 'mastersSchedulable'], false);
  await writeFile(join(manifests, name), document.toString());
}

async function generateIn(
  folder: string,
  { spec, version }: PlannedCluster,
  { workstation, publicKey, readSecret, reveal, activity }: BootInputs,
): Promise<OkdSecrets> {
  const source = spec.okd.pullSecret;
  const pullSecret =
    source && checkPullSecret(await readSecret({ path: ['okd', 'pullSecret'], reference: source }));
  if (pullSecret) activity.conceal(pullSecret);
  const config = toYaml(installConfig(await reveal(), { publicKey, pullSecret }));
  const writeConfig = (): Promise<void> =>
    writeFile(join(folder, INSTALL_CONFIG), config, { mode: 0o600 });
  const create = (target: string): Promise<string> =>
    runInstaller(workstation, version, ['create', target, `--dir=${folder}`], activity);
  const read = (...path: string[]): Promise<string> => readFile(join(folder, ...path), 'utf8');

  await writeConfig();
  await create('manifests');
  if (reservesControlPlanes(spec)) await reserveControlPlanes(folder);
  await create('ignition-configs');
  // The installer has deleted the install config.
  await writeConfig();
  return {
    createdAt: new Date().toISOString(),
    settings: settingsDigest(spec),
    kubeconfig: await read('auth', 'kubeconfig'),
    password: (await read('auth', 'kubeadmin-password')).trim(),
    pointers: { master: await read('master.ign'), worker: await read('worker.ign') },
  };
}

/** Works in a draft folder, which gets its final name only when it is complete. */
async function generate(cluster: PlannedCluster, bootInputs: BootInputs): Promise<Installation> {
  const { home } = bootInputs.workstation;
  await mkdir(join(home, 'okd'), { recursive: true, mode: 0o700 });
  // A killed run may have left its draft, which holds secrets. The lock keeps other runs out.
  const draft = join(home, 'okd', `draft.${cluster.spec.name}`);
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  try {
    bootInputs.activity.status('Running openshift-install');
    const secrets = await generateIn(draft, cluster, bootInputs);
    const id = digestOf(secrets.kubeconfig);
    const path = okdSecrets.path(home, cluster.spec.name, id);
    await rename(draft, dirname(path));
    await keepSecrets(path, `${JSON.stringify(secrets, undefined, 2)}\n`);
    bootInputs.activity.log(`The installer's files are in ${dirname(path)}`);
    return { ...secrets, id, folder: dirname(path) };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    throw new SlipwayError(
      `openshift-install does not accept the settings of ${cluster.spec.name}.`,
      {
        evidence: error.evidence,
        hint: 'Correct the spec or its `okd.installConfig`, then apply again.',
      },
    );
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Generates new certificates only if no machine of the cluster has been given any. */
export function obtainInstallation(
  cluster: PlannedCluster,
  bootInputs: BootInputs,
): Promise<Installation> {
  const { spec, secretsId } = cluster;
  return bootInputs.once('installation', async () => {
    const installation = await (secretsId
      ? readInstallation(bootInputs.workstation.home, spec.name, secretsId)
      : generate(cluster, bootInputs));
    bootInputs.activity.conceal(installation.password);
    return installation;
  });
}
