import { dirname } from 'node:path';
import { planCluster } from '../../src/operations/apply';
import { runPlan } from '../../src/operations/run';
import { Session } from '../../src/machines/access/session';
import { settingsFrom, type Environment } from '../../src/machines/access/settings';
import { readSpecFile } from '../../src/engine/connections/userFiles';
import type { Plan } from '../../src/engine/model/plan';
import type { StepKey } from '../../src/engine/model/stepKey';
import { listResources } from '../../src/proxmox/cluster';
import { listFiles, type StoredFile } from '../../src/engine/observe/files';
import { quietActivity } from '../../src/support/activity';

async function withSession<T>(
  env: Environment,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = new Session(settingsFrom(env));
  return work(session).finally(() => session.close());
}

/** Plans as `apply` does, and runs only the steps of these kinds. */
export async function runSomeSteps(
  env: Environment,
  specFile: string,
  kinds: string[],
): Promise<Plan> {
  const { spec, problems } = await readSpecFile(specFile);
  if (!spec) throw new Error(JSON.stringify(problems));
  const specFolder = dirname(specFile);
  return withSession(env, async (session) => {
    const plan = await planCluster(session, spec, quietActivity(), specFolder);
    const isRun = ({ kind }: StepKey): boolean => kinds.includes(kind);
    const steps = plan.steps
      .filter(({ key }) => isRun(key))
      .map((step) => ({ ...step, needs: step.needs?.filter(isRun) }));
    await runPlan(session, { ...plan, steps }, { specFolder });
    return plan;
  });
}

/** Downloads the image, so that rivals start alike. Returns it, and where the machines would go. */
export async function downloadImage(
  env: Environment,
  specFile: string,
): Promise<{ image: StoredFile; machines: Plan['machines'] }> {
  const { machines } = await runSomeSteps(env, specFile, ['logins', 'enable-content', 'image']);
  const [image] = await withSession(env, async ({ client }) =>
    listFiles(client, await listResources(client), 'import', undefined),
  );
  return { image, machines };
}
