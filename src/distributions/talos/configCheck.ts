/** Validates machine configs with talosctl during a plan, and finds the patch that it rejects. */
import pLimit from 'p-limit';
import type { Workstation } from '../../machines/system';
import type { Machine, Problem } from '../../spec/model';
import { error, formatPath } from '../../spec/problems';
import { isMinorOnly } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { groupBy } from '../../support/collections';
import { ToolError } from '../../tools/program';
import type { PlannedCluster } from '../distribution';
import { readClusterSecrets } from '../keptSecrets';
import { generateConfig, generateSecrets, refusalOf } from './generate';
import { ownPatches, writtenPatches, type WrittenPatch } from './patches';
import { idOfGiven, talosSecrets } from './secrets';

const PROGRAMS_AT_ONCE = 4;

/** Returns talosctl's reason if it rejects the machine's config with the given user patches. */
type Attempt = (machine: Machine, patches: WrittenPatch[]) => Promise<string | undefined>;

/** A cluster that has no secrets yet is checked with throwaway ones. */
async function secretsFor(
  { spec, version, secretsId }: PlannedCluster,
  workstation: Workstation,
  activity: Activity,
): Promise<string> {
  if (secretsId) {
    const wanted = { cluster: spec.name, id: secretsId };
    return readClusterSecrets(talosSecrets, workstation, wanted, activity);
  }
  // A plan may run on a computer that cannot read the spec's secrets.
  const given = await workstation.specSecrets
    ?.get(spec.name)?.(activity)
    .catch(() => undefined);
  if (given === undefined) return generateSecrets(workstation, version, activity);
  idOfGiven(given);
  return given;
}

/** The faulty patch is the one after the longest prefix of patches that talosctl accepts. */
async function locate(
  machine: Machine,
  patches: WrittenPatch[],
  refusal: string,
  attempt: Attempt,
): Promise<Problem> {
  const last = patches.at(-1);
  if (!last) {
    const message = `talosctl does not accept the config for ${machine.name}, even without patches. talosctl reported: ${refusal}`;
    return error(['distribution'], message);
  }
  const earlier = patches.slice(0, -1);
  const earlierRefusal = await attempt(machine, earlier);
  if (earlierRefusal !== undefined) return locate(machine, earlier, earlierRefusal, attempt);
  const message = `talosctl does not accept the config for ${machine.name}. Correct ${formatPath(last.path)}. talosctl reported: ${refusal}`;
  return error(last.path, message);
}

export async function checkMachineConfigs(
  cluster: PlannedCluster,
  machines: Machine[],
  workstation: Workstation,
  activity: Activity,
): Promise<Problem[]> {
  const { spec } = cluster;
  const secrets = await secretsFor(cluster, workstation, activity);
  const wanted = cluster.kubernetesVersion ?? spec.talos.kubernetesVersion;
  // The Kubernetes patch version makes no difference to talosctl.
  const images = { kubernetes: wanted && isMinorOnly(wanted) ? `${wanted}.0` : wanted };
  const limit = pLimit(PROGRAMS_AT_ONCE);
  const attempt: Attempt = async (machine, written) => {
    const patches = [...ownPatches(cluster, machine), ...written.map(({ patch }) => patch)];
    const inputs = { role: machine.role, secrets, images, patches };
    try {
      await limit(() => generateConfig(cluster, inputs, workstation, activity));
      return undefined;
    } catch (failure) {
      if (!(failure instanceof ToolError)) throw failure;
      return refusalOf(failure);
    }
  };

  const refusals = await Promise.all(
    machines.map(async (machine) => {
      const refusal = await attempt(machine, writtenPatches(spec, machine));
      return refusal === undefined ? [] : [{ machine, refusal }];
    }),
  );
  // A pool's machines share their patches, and several pools may share the faulty patch.
  const pools = groupBy(refusals.flat(), ({ machine }) => `${machine.role} ${machine.pool}`);
  const problems = await Promise.all(
    [...pools.values()].map(([{ machine, refusal }]) =>
      locate(machine, writtenPatches(spec, machine), refusal, attempt),
    ),
  );
  return [...groupBy(problems, ({ path }) => formatPath(path)).values()].map(([first]) => first);
}
