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
 * Plans, and puts what preflight finds on the lines of the spec. Rejects if that is an error,
 * unless the plan says what to set up elsewhere, which may be the cure.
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
