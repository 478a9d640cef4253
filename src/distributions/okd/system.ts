/** CentOS Stream CoreOS, from its image to the moment when it has read its Ignition config. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { explainRefusal } from '../../machines/awaitShell';
import { passwordHashOf } from '../../machines/password';
import type { BootMedia, BootInputs, GuestHandle, VmSystem } from '../../machines/system';
import { UnreachableError } from '../../net/dialer';
import {
  HostKeyMismatchError,
  SshAuthenticationError,
  SshConnectionLostError,
} from '../../net/ssh';
import { generateSshKeyPair, publicKeyOf } from '../../net/sshKeys';
import type { Machine } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { codeOf, SlipwayError } from '../../support/errors';
import type { Hint } from '../../support/hints';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import type { PlannedCluster } from '../distribution';
import { keepSecrets } from '../keptSecrets';
import { find, watch, withApi } from './clusterApi';
import { fetchPointedConfig } from './configServer';
import { LOGIN_USER, machineFiles, machineIgnition, parseIgnition } from './ignition';
import type { Credentials, IgnitionConfig } from './ignition';
import { okdImage } from './image';
import { obtainInstallation } from './installer';
import { bootsWithDhcp } from './network';
import type { Installation } from './secrets';

const WORKER_POINTER = '/api/v1/namespaces/openshift-machine-api/secrets/worker-user-data-managed';
const FIRMWARE = { name: 'opt/com.coreos/config', path: ['okd', 'ignition'] };

function readIfThere(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return undefined;
  });
}

/** The key is stored, because a machine that gets a second config may have read the first. */
async function hostKeyOf(
  { folder }: Installation,
  { name }: Machine,
): Promise<Credentials['hostKey']> {
  const path = join(folder, 'host-keys', name);
  const kept = await readIfThere(path);
  const privateKey = kept ?? generateSshKeyPair(name).privateKey;
  if (!kept) await keepSecrets(path, privateKey);
  return { privateKey, publicKey: publicKeyOf(privateKey).split(' ', 2).join(' ') };
}

async function bootstrapConfig({ folder }: Installation): Promise<IgnitionConfig> {
  const path = join(folder, 'bootstrap.ign');
  const text = await readIfThere(path);
  if (text) return parseIgnition(text, path);
  throw new SlipwayError(`${path} is missing, and exported secrets do not include it.`, {
    hint: 'Finish the installation on the computer that started it, or destroy the cluster and apply again.',
  });
}

/** Prefers the cluster's copy, which never expires: it is renewed with the config server's CA. */
function workerPointer(
  cluster: PlannedCluster,
  installation: Installation,
  { workstation, activity }: BootInputs,
): Promise<string> {
  const wait = {
    what: "the workers' Ignition file",
    minutes: 10,
    hint: [
      'Check the control planes with ',
      { action: 'status' },
      ', then apply again.',
    ] satisfies Hint,
  };
  return withApi(cluster, installation, workstation, async (api) => {
    const secret = await watch(wait, activity, () => find(api, WORKER_POINTER, activity));
    const data = z.object({ data: z.object({ userData: z.base64() }) }).safeParse(secret)
      .data?.data;
    return data ? Buffer.from(data.userData, 'base64').toString() : installation.pointers.worker;
  });
}

async function roleConfig(
  cluster: PlannedCluster,
  { role }: Machine,
  installation: Installation,
  bootInputs: BootInputs,
): Promise<IgnitionConfig> {
  if (role === 'bootstrap') return bootstrapConfig(installation);
  const text =
    role === 'worker'
      ? await workerPointer(cluster, installation, bootInputs)
      : installation.pointers.master;
  const pointer = parseIgnition(text, `The Ignition file for each ${role}`);
  if (bootsWithDhcp(cluster.spec)) return pointer;
  const via = { dialer: bootInputs.workstation.dialer, address: cluster.spec.api.address ?? '' };
  return fetchPointedConfig(pointer, via, bootInputs.activity);
}

async function makeMedia(
  cluster: PlannedCluster,
  machine: Machine,
  bootInputs: BootInputs,
): Promise<BootMedia> {
  const installation = await obtainInstallation(cluster, bootInputs);
  const base = await roleConfig(cluster, machine, installation, bootInputs);
  const hostKey = await hostKeyOf(installation, machine);
  const passwordHash = bootInputs.password && passwordHashOf(bootInputs.password);
  const config = machineIgnition(base, cluster.spec, machine, { hostKey, passwordHash });
  return {
    label: 'config-2',
    files: { 'openstack/latest/user_data': config },
    ssh: { user: LOGIN_USER, hostKey: hostKey.publicKey },
    secretsId: installation.id,
  };
}

/** The host key came from the config, so seeing that key proves it was read, without logging in. */
function awaitIgnition({ shell, record }: GuestHandle, activity: Activity): Promise<void> {
  const wait = {
    what: `${record.name} to read its Ignition config`,
    timeoutMs: 40 * MINUTE,
    hint: [
      { action: 'console', machine: record.name },
      ' shows what Ignition is waiting for. That is usually DHCP, the DNS name api-int, or port 22623 on the load balancer. Fix that, then apply again.',
    ] satisfies Hint,
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    try {
      await shell.attempt(['true']);
    } catch (error) {
      if (error instanceof HostKeyMismatchError) throw explainRefusal(record.name, error);
      if (error instanceof UnreachableError || error instanceof SshConnectionLostError)
        return new NotYet(error.message, error);
      if (!(error instanceof SshAuthenticationError)) throw error;
    }
  });
}

export function okdSystem(cluster: PlannedCluster, machine: Machine): VmSystem {
  return {
    type: 'vm',
    image: okdImage(cluster),
    holdsSecrets: true,
    joinsAtBoot: true,
    firmware: cluster.spec.okd.ignition === 'fw_cfg' ? FIRMWARE : undefined,
    preview: () => machineFiles(cluster.spec, machine),
    makeBootMedia: (bootInputs) => makeMedia(cluster, machine, bootInputs),
    awaitFirstBoot: awaitIgnition,
    releaseBootMedia: async () => {},
  };
}
