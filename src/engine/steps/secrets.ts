/** Reads secrets before a run changes anything, and records which ones each machine was given. */
import { BEGUN } from '../../machines/givenSettings';
import { hasRunLateCloudInit, runLateCloudInit } from '../../machines/lateCloudInit';
import { splitCloudInit } from '../../spec/cloudInitSecrets';
import type { ClusterSpec } from '../../spec/model';
import type { NamedSecret } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { offerSpecSecrets } from '../connections/specSecrets';
import {
  digestInput,
  hasUse,
  secretsGivenTo,
  type GivenSecret,
  type SecretUse,
} from '../model/givenSecrets';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { stepOf } from './stepOf';

/** The secrets that one machine gets in a run. A use without a secret loses its old digests. */
export interface Delivery {
  desired: DesiredMachine;
  uses: SecretUse[];
  secrets: GivenSecret[];
}

export function readSecretsStep(spec: ClusterSpec, secrets: NamedSecret[]): Step {
  return {
    key: { kind: 'read-secrets' },
    title: "Read the spec's secrets",
    async run({ session, secretReader }, activity) {
      offerSpecSecrets(session, spec, secretReader);
      for (const secret of secrets) await secretReader.read(secret, activity);
    },
  };
}

export async function digestsOf(
  secrets: GivenSecret[],
  context: StepContext,
  activity: Activity,
): Promise<Record<string, string>> {
  const digests: Record<string, string> = {};
  for (const secret of secrets) {
    const text = await context.secretReader.read(secret, activity);
    digests[secret.key] = await context.saltedDigest(secret.key, digestInput(secret, text));
  }
  return digests;
}

function writeDigests(
  { desired, uses }: Delivery,
  digests: Record<string, string>,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  return context.edit(desired, activity, ({ record }) => {
    const others = Object.entries(record.digests.secrets ?? {}).filter(
      ([key]) => !uses.some((use) => hasUse(key, use)),
    );
    const secrets = { ...Object.fromEntries(others), ...digests };
    return { record: { digests: { ...record.digests, secrets } } };
  });
}

/** From here on, the next run delivers these secrets even if they are reverted. */
export function recordBegun(
  delivery: Delivery,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  // No later run can deliver these two kinds of secret again.
  const uses: SecretUse[] = delivery.uses.filter((use) => use !== 'server' && use !== 'joining');
  const secrets = delivery.secrets.filter(({ use }) => uses.includes(use));
  const begun = Object.fromEntries(secrets.map(({ key }) => [key, BEGUN]));
  return writeDigests({ ...delivery, uses }, begun, context, activity);
}

export async function recordDelivered(
  delivery: Delivery,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const digests = await digestsOf(delivery.secrets, context, activity);
  await writeDigests(delivery, digests, context, activity);
}

export function recordSecretsStep(delivery: Delivery): Step {
  const step = stepOf(
    delivery.desired,
    'record-secrets',
    'Record the secret digests',
    {},
    (...job) => recordDelivered(delivery, ...job),
  );
  return { ...step, secrets: delivery.secrets };
}

export function lateCloudInitStep(
  { cluster, distribution }: ClusterScope,
  desired: DesiredMachine,
): Step {
  const { entry } = desired.machine;
  const given = secretsGivenTo(cluster.spec, distribution, desired.machine);
  const secrets = given.filter(({ use }) => use === 'cloudInit');
  const step = stepOf(
    desired,
    'late-cloud-init',
    'Run the part of `cloudInit` that has secrets',
    { needs: ['boot'] },
    async (context, activity) => {
      const { overSsh } = splitCloudInit(entry.settings.cloudInit);
      const config = await context.secretReader.reveal(overSsh, ['cloudInit'], activity);
      const { shell } = context.node(desired, activity);
      if (await hasRunLateCloudInit(shell)) return;
      // A secret may have been corrected since the machine was created.
      await recordDelivered({ desired, secrets, uses: ['cloudInit'] }, context, activity);
      await runLateCloudInit(shell, config, activity);
    },
  );
  return { ...step, secrets };
}
