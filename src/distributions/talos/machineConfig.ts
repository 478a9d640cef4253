import type { BootMedia, BootInputs } from '../../machines/system';
import type { Machine } from '../../spec/model';
import { isMinorOnly } from '../../spec/versions';
import { toYaml } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { ToolError } from '../../tools/program';
import type { PlannedCluster } from '../distribution';
import { keepSecrets, readClusterSecrets } from '../keptSecrets';
import { newestKubernetes } from '../releases';
import { generateConfig, generateSecrets, refusalOf, type Images } from './generate';
import { installerImage } from './image';
import { patchesFor } from './patches';
import { idOfGiven, talosSecrets } from './secrets';

interface Secrets {
  id: string;
  text: string;
}

/** Generates new secrets only if no machine of the cluster has been given any. */
async function obtainSecrets(
  cluster: PlannedCluster,
  { workstation, readSecret, activity }: BootInputs,
): Promise<Secrets> {
  const { spec, version, secretsId } = cluster;
  const pathOf = (id: string): string => talosSecrets.path(workstation.home, spec.name, id);
  if (secretsId) {
    const wanted = { cluster: spec.name, id: secretsId };
    const text = await readClusterSecrets(talosSecrets, workstation, wanted, activity);
    return { id: secretsId, text };
  }
  const inSpec = talosSecrets.inSpec?.(spec);
  if (inSpec) {
    const text = await readSecret(inSpec);
    return { id: idOfGiven(text), text };
  }

  const text = await generateSecrets(workstation, version, activity);
  const id = talosSecrets.idOf(text);
  if (!id)
    throw new SlipwayError('`talosctl gen secrets` printed no secrets.', {
      hint: 'Check which talosctl is on PATH.',
    });
  await keepSecrets(pathOf(id), text);
  activity.log(`The cluster's secrets are in ${pathOf(id)}`);
  return { id, text };
}

async function lookUpImages(
  cluster: PlannedCluster,
  { download, once }: BootInputs,
): Promise<Images> {
  const installer = await once('installer', () => installerImage(cluster, download));
  const wanted = cluster.kubernetesVersion ?? cluster.spec.talos.kubernetesVersion;
  const kubernetes =
    wanted && isMinorOnly(wanted)
      ? await once('kubernetes', () => newestKubernetes(wanted, download))
      : wanted;
  return { installer, kubernetes };
}

export async function machineConfig(
  planned: PlannedCluster,
  machine: Machine,
  bootInputs: BootInputs,
): Promise<{ config: string; secretsId: string }> {
  const cluster = { ...planned, spec: await bootInputs.reveal() };
  const { workstation, activity } = bootInputs;
  const secrets = await bootInputs.once('secrets', () => obtainSecrets(cluster, bootInputs));
  const inputs = {
    role: machine.role,
    secrets: secrets.text,
    images: await lookUpImages(cluster, bootInputs),
    patches: patchesFor(cluster, machine),
  };
  try {
    const config = await generateConfig(cluster, inputs, workstation, activity);
    return { config, secretsId: secrets.id };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    throw new SlipwayError(`talosctl does not accept the config for ${machine.name}.`, {
      evidence: refusalOf(error),
      hint: 'Correct `talos.patches`, then apply again.',
    });
  }
}

export async function talosMedia(
  cluster: PlannedCluster,
  machine: Machine,
  bootInputs: BootInputs,
): Promise<BootMedia> {
  const { config, secretsId } = await machineConfig(cluster, machine, bootInputs);
  const metadata = toYaml({ 'instance-id': machine.name });
  return { label: 'cidata', files: { 'meta-data': metadata, 'user-data': config }, secretsId };
}
