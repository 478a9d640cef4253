// A reporter that says which checks a run left out because other projects' schemas are missing.
const CHECKS = {
  SLIPWAY_PVE_SCHEMAS:
    "requests against Proxmox's API schema, and the simulator against real replies",
  SLIPWAY_UPSTREAM: 'generated configs against the schemas of k3s, Talos, OKD and the add-ons',
};

export function skipNotice(env: NodeJS.ProcessEnv): string[] {
  const skipped = Object.entries(CHECKS).filter(([variable]) => !env[variable]);
  if (skipped.length === 0) return [];
  return [
    ...skipped.map(
      ([variable, check]) => `${variable} is not set, so this run did not check ${check}.`,
    ),
    'docs/testing.md says where each of these files is published.',
  ];
}

export default class SkipNoticeReporter {
  onTestRunEnd(): void {
    for (const line of skipNotice(process.env)) console.log(line);
  }
}
