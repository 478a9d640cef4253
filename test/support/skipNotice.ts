// A reporter that says which checks a run left out because other projects' files are missing.
import { hasRecordings } from './recordings';

export function skipNotice(env: NodeJS.ProcessEnv): string[] {
  const skipped = [];
  if (!env.SLIPWAY_UPSTREAM)
    skipped.push(
      'configs against the schemas of k3s, Talos, OKD and the add-ons (SLIPWAY_UPSTREAM)',
    );
  if (!env.SLIPWAY_PVE_SCHEMAS)
    skipped.push("requests against Proxmox's API schema (SLIPWAY_PVE_SCHEMAS)");
  if (!hasRecordings(env))
    skipped.push("the simulator against Proxmox's recorded replies (SLIPWAY_PVE_SCHEMAS/recorded)");
  if (skipped.length === 0) return [];
  return [
    "Other projects' files are missing, so this run did not check:",
    ...skipped.map((check) => `- ${check}`),
    'docs/testing.md says where each file is published.',
  ];
}

export default class SkipNoticeReporter {
  onTestRunEnd(): void {
    for (const line of skipNotice(process.env)) console.log(line);
  }
}
