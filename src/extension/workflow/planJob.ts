import { dirname } from 'node:path';
import { problemsOf, type Operation } from '../../operations/operation';
import { listResources } from '../../proxmox/cluster';
import type { Problem } from '../../spec/model';
import { refuseErrors } from '../editor/specDocument';
import { ClusterJob } from '../runs/clusterJob';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { withActivity } from '../ui/progress';

/**
 * Plans, and shows the preflight problems on the spec's lines. Rejects on an error, unless the plan
 * has setup instructions, which may be what fixes the error.
 */
export async function planJob(
  { log, diagnostics }: Services,
  target: Target,
  operation: Operation,
): Promise<ClusterJob> {
  const { file, session, label } = target;
  const [plan, resources] = await withActivity(log, `Planning ${label}`, (activity) => {
    return Promise.all([
      operation.plan({ session, spec: file.spec, specFolder: dirname(file.uri.fsPath) }, activity),
      listResources(session.client, activity.signal),
    ]);
  });
  const problems = problemsOf(file, plan);
  diagnostics.show(file.uri, problems);
  if (!plan.setup?.length) await refuseErrors(file.uri, problems);
  const messagesOf = (wanted: Problem['severity']): string[] =>
    problems.filter(({ severity }) => severity === wanted).map(({ message }) => message);
  const [errors, warnings] = [messagesOf('error'), messagesOf('warning')];
  return new ClusterJob({ operation, target, plan, errors, warnings, resources });
}
