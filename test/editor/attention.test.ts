import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { inProxmox } from '../fast/engine/dayTwo/helpers';
import { test } from './harness/fixtures';
import { Panel } from './harness/panel';
import { borrowKubeconfig, connectRack, refresh, startRack } from './harness/rack';
import { smallSpec } from './harness/steps';

test('the Clusters view says what a cluster needs, and acts on the right spec', async ({
  code,
}) => {
  const rack = await startRack();
  rack.env.SLIPWAY_HOME = join(code.server.home, '.slipway');
  const text = smallSpec('lab', 'version: v1.34.1+k3s1 # pinned\n');
  await rack.apply(parseSpec(text).spec);
  const spec = join(code.folder, 'lab.slipway.yaml');
  const copy = join(code.folder, 'second copy.slipway.yaml');
  writeFileSync(spec, `${text}k3s:\n  agentConfig: { node-label: [tier=web] }\n`);
  borrowKubeconfig(code);
  await connectRack(code, rack);
  const { tree } = code;
  const panel = new Panel(code);

  await tree.row(/^lab, 2 of 2 Ready, 1 warning/).waitFor();
  await tree.row('The cluster differs from its spec by 1 change').click();
  await panel.waitFor('Plan for lab');
  expect(await panel.text()).toContain('From lab.slipway.yaml');
  expect(await panel.section('Changes').innerText()).toContain(
    'k3s.agentConfig.node-label: (none) -> ["tier=web"]',
  );
  await code.screenshot('changed keys');
  await panel.button(/^Compare .*config\.yaml on lab-general-1/).press('Enter');
  await code.editor.tab('now ↔ planned').waitFor();
  await expect.poll(() => code.editor.text()).toContain('tier=web');
  expect(await code.editor.text()).toMatch(/token: .?<secret>/);
  await code.screenshot('file diff');

  writeFileSync(spec, `${text}defaults:\n  memroy: 4GiB\n`);
  await tree.row('The spec has an error').click();
  await code.editor.tab('lab.slipway.yaml').waitFor();
  await code.page.locator('.statusbar').getByText('Ln 16,').waitFor();

  writeFileSync(spec, text);
  writeFileSync(copy, text.replace(/count: 1\n(?=version)/, 'count: 0\n'));
  await tree.row('2 specs describe this cluster').waitFor();
  await tree.chooseFromMenu(/^lab, /, 'Plan Cluster');
  await code.input.row('second copy.slipway.yaml').waitFor();
  await code.input.pick(/^lab\.slipway\.yaml/);
  await panel.frame.getByText('No changes: the cluster matches the spec').waitFor();
  rmSync(copy);
  writeFileSync(spec, `${text}protect: true\n`);
  await panel.frame.getByText('Plan again to compare the cluster').waitFor();
  writeFileSync(spec, text);
  await tree.row(/^lab, 2 of 2 Ready, k3s/).waitFor();

  await tree.row('v1.34.3+k3s1 is available').click();
  await code.answerDialog('Edit Spec');
  await panel.waitFor('Plan for lab');
  expect(readFileSync(spec, 'utf8')).toContain('version: v1.34.3+k3s1 # pinned\n');
  await panel.press('Provision');
  await panel.waitFor('lab is ready');
  await tree.row('lab, 2 of 2 Ready, k3s v1.34.3+k3s1').waitFor();

  await tree.chooseFromMenu(/^lab, /, 'Plan Cluster');
  await panel.frame.getByText('No changes: the cluster matches the spec').waitFor();
  expect(await panel.section('Timeline').count()).toBe(0);
  await inProxmox(rack, 'lab-general-1').delete();
  await refresh(code);
  await panel.waitFor('lab is not ready');
  expect(await panel.text()).toMatch(/Plan again.*1 of 2 nodes ready.*lab-general-1\s+Missing/s);
  await tree.row(/^lab, 1 of 2 Ready/).waitFor();
  await tree.row('lab-general-1 is missing from Proxmox').waitFor();
  await code.screenshot('needs attention');

  // The row is selected, and another cluster's spec is in front.
  await code.openFile('other.slipway.yaml', smallSpec('other'));
  await tree.row('lab-cp-1, Ready').click();
  await code.command('Proxmox: Destroy Cluster');
  await code.input.pick('lab on rack');
  await panel.waitFor('Destroy lab?');
});
