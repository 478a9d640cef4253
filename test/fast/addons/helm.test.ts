import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { prepareChart } from '../../../src/addons/helm/source';
import { withHelm } from '../../../src/addons/helm/workspace';
import { quietActivity } from '../../../src/support/activity';
import { startCluster, writeFiles } from '../../support/addons';
import { scratchFolder } from '../../support/world';

it("sends an index's archives through the mirror, without its login", async () => {
  const index = (...urls) => urls.map((url) => `- ${url}\n`).join('');
  const kept = ['b-1.tgz', 'https://mirror.example.com/m/example.com/c-1.tgz'];
  const folder = writeFiles(scratchFolder(), {
    'slipway-index.yaml': index('https://example.com/releases/a-1.tgz', ...kept),
  });
  const source = { kind: 'repository', repo: 'https://charts.example.com', chart: 'a' };
  const mirror = 'https://me:hunter2@mirror.example.com/m';
  await prepareChart(source, { folder, helm: async () => '' }, mirror, quietActivity());
  expect(readFileSync(join(folder, 'slipway-index.yaml'), 'utf8')).toBe(
    index('https://mirror.example.com/m/example.com/releases/a-1.tgz', ...kept),
  );
});

describe('the stand-in', () => {
  const flags = [
    '--install',
    '--namespace=default',
    '--reset-values',
    '--values=-',
    '--timeout=1m',
  ];
  const upgrade = ['upgrade', 'a', 'oci://example.com/a', ...flags];

  async function complaintOf(target, args, input = '{}') {
    const run = withHelm(target, quietActivity(), ({ helm }) => helm(args, input));
    return run.catch((error) => error.evidence);
  }

  it('refuses a command line or values that it does not know', async () => {
    const { target, releases } = await startCluster();
    expect(await complaintOf(target, ['rollback', 'a'])).toContain('is not simulated');
    expect(await complaintOf(target, [...upgrade, '--set=a=b'])).toContain(
      "Unknown option '--set'",
    );
    expect(await complaintOf(target, upgrade.with(2, 'absent/a'))).toContain(
      'repo absent not found',
    );
    expect(await complaintOf(target, upgrade, '[]')).toContain('not a map');
    expect(releases()).toEqual([]);
  });

  it('refuses a release with a pending revision, as helm does', async () => {
    const { cluster, target } = await startCluster();
    const labels = { owner: 'helm', name: 'a', version: '1', status: 'pending-install' };
    cluster.put({ kind: 'Secret', metadata: { name: 'a.v1', namespace: 'default', labels } });
    expect(await complaintOf(target, upgrade)).toContain('another operation');
  });

  it('writes nothing to a cluster that is not simulated', async () => {
    const { server, target } = await startCluster();
    const methods = [];
    server.removeAllListeners('request').on('request', ({ method }, response) => {
      methods.push(method);
      response.end('{"items": []}');
    });
    expect(await complaintOf(target, upgrade)).toContain('6443 is not simulated');
    expect(methods).toEqual(['GET']);
  });
});
