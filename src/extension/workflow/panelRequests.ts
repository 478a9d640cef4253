/** What the panel's buttons do. */
import * as vscode from 'vscode';
import type { Operation } from '../../operations/operation';
import { identityOf } from '../../spec/identity';
import { copyPasswordOf, openConsoleOf } from '../clusters/webConsole';
import { findTarget } from '../editor/target';
import { openKubectlTerminalOn } from '../kubeconfig/terminal';
import type { ClusterPanel } from '../panel/clusterPanel';
import type { FileView, Request } from '../panel/protocol';
import type { ClusterJob } from '../runs/clusterJob';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { plain } from '../ui/text';
import { checkHealth, mergeKubeconfigOf } from './outcome';
import { planJob } from './planJob';
import { runJob } from './runJob';

const COPIED_MS = 4000;
const CHANGED =
  'The spec or Proxmox has changed, so this is a new plan. Nothing in it has been done yet.';

/** Reads the current spec, and shows a new plan unless the displayed plan `isStillGood`. */
async function planAgain(
  services: Services,
  panel: ClusterPanel,
  operation: Operation,
  isStillGood?: (target: Target) => boolean,
): Promise<ClusterJob> {
  const shown = panel.job;
  const { target } = shown.proposal;
  const job = await shown.busyWith('Planning', async () => {
    const current = await findTarget(services, target.file.uri, target.connection);
    return isStillGood?.(current) ? shown : planJob(services, current, operation);
  });
  panel.follow(job);
  return job;
}

async function proceed(
  services: Services,
  panel: ClusterPanel,
  isApproved: boolean,
): Promise<void> {
  if (panel.job.stage === 'refused') return;
  if (isApproved || panel.job.stage === 'done') await runJob(services, panel.job, panel);
  else panel.job.update({ notice: CHANGED });
}

async function approve(services: Services, panel: ClusterPanel): Promise<void> {
  const shown = panel.job;
  const job = await planAgain(services, panel, shown.proposal.operation, (target) => {
    return shown.isFreshFor(target);
  });
  await proceed(services, panel, shown.isSameAs(job));
}

async function resume(services: Services, panel: ClusterPanel): Promise<void> {
  const stopped = panel.job;
  const job = await planAgain(services, panel, stopped.remainder);
  if (!job.needsName) await proceed(services, panel, stopped.isFinishedBy(job));
}

async function show(services: Services, panel: ClusterPanel, operation: Operation): Promise<void> {
  const job = await planAgain(services, panel, operation);
  if (job.stage === 'done' && operation.leavesRunning) await checkHealth(services, job);
}

function checkAgain(services: Services, job: ClusterJob): Promise<void> {
  job.update({ isOutdated: true });
  return checkHealth(services, job);
}

async function compareFile(
  { documents }: Services,
  { id, proposal }: ClusterJob,
  { machine, name }: FileView,
): Promise<void> {
  const file = proposal.plan.files?.find((each) => each.machine === machine && each.name === name);
  if (!file) return;
  const language = /\.(cfg|conf)$/.test(name) ? 'plaintext' : 'yaml';
  const { from, to } = file;
  await documents.compare({
    title: `${name} on ${machine}`,
    scope: String(id),
    language,
    from,
    to,
  });
}

async function copySetup({ proposal }: ClusterJob, filename: string): Promise<void> {
  const setup = proposal.plan.setup?.find((each) => each.filename === filename);
  if (!setup) return;
  await vscode.env.clipboard.writeText(setup.text);
  vscode.window.setStatusBarMessage(plain(`Copied ${setup.title}`), COPIED_MS);
}

export function answer(services: Services, panel: ClusterPanel, message: Request): unknown {
  const { job } = panel;
  const { operation, target } = job.proposal;
  const { file, connection } = target;
  switch (message.type) {
    case 'approve':
      return job.isApprovedBy(message) && approve(services, panel);
    case 'resume':
      return !job.isBusy && job.stage === 'stopped' && resume(services, panel);
    case 'planAgain':
      return !job.isBusy && show(services, panel, operation);
    case 'planNext':
      return !job.isBusy && operation.next && show(services, panel, operation.next.operation);
    case 'checkHealth':
      return !job.isBusy && checkAgain(services, job);
    case 'mergeKubeconfig':
      return !job.isBusy && mergeKubeconfigOf(services, job);
    case 'cancel':
      job.state.run?.cancel();
      return job.emit('change');
    case 'openTerminal':
      return openKubectlTerminalOn(services, { connection, cluster: identityOf(file.spec) });
    case 'openConsole':
    case 'tailCloudInit': {
      const guest = { connection: connection.id, vmid: message.vmid };
      return vscode.commands.executeCommand(`slipway.${message.type}`, guest);
    }
    case 'copySetup':
      return copySetup(job, message.filename);
    case 'compareFile':
      return compareFile(services, job, message);
    case 'openWebConsole':
      return openConsoleOf(target);
    case 'copyAdminPassword':
      return copyPasswordOf(services, target);
    case 'openSpec':
      return vscode.window.showTextDocument(file.uri);
    case 'showLog':
      return services.log.show(true);
  }
}
