// Merges from the editor, against the simulator. VS Code is a stand-in that records and answers.
// @module-tag e2e
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { mergeKubeconfig } from '../../../src/extension/commands/mergeKubeconfig';
import { Inventory } from '../../../src/extension/inventory/inventory';
import { announceMerge } from '../../../src/extension/kubeconfig/announce';
import { registerCloud } from '../../../src/extension/kubeconfig/cloudExplorer';
import { mergeCluster } from '../../../src/extension/kubeconfig/merge';
import { undoKubeconfigMerge } from '../../../src/extension/kubeconfig/undo';
import { ask } from '../../../src/extension/ui/prompts';
import { listResources } from '../../../src/proxmox/cluster';
import { smallCluster } from '../../support/world';
import { inProxmox } from '../engine/dayTwo/helpers';
import { startGuestWorld } from '../engine/guests/guestWorld';
import { kubeconfigOf } from '../kubernetes/kubeconfig/fixtures';

const { show, registerCloudProvider } = vi.hoisted(() => {
  return { show: vi.fn(async () => undefined), registerCloudProvider: vi.fn() };
});
vi.mock('../../../src/extension/ui/prompts', () => ({ ask: vi.fn(), confirm: vi.fn() }));
vi.mock('vscode', () => ({
  ProgressLocation: {},
  TreeItemCollapsibleState: {},
  ThemeIcon: class {},
  workspace: { getConfiguration: () => new Map() },
  window: {
    withProgress() {},
    showInformationMessage: show,
    showWarningMessage: show,
    showErrorMessage: show,
  },
}));
vi.mock('vscode-kubernetes-tools-api', () => ({
  CloudExplorerV1: { SHOW_KUBECONFIG_COMMANDS_CONTEXT: 'providesKubeconfig' },
  extension: { cloudExplorer: { v1: { available: true, api: { registerCloudProvider } } } },
}));

const lastText = () => show.mock.lastCall[0].replaceAll('\u200B', '');

async function openWindow() {
  show.mockClear();
  const world = await startGuestWorld();
  const session = world.connect();
  const connection = { id: 'rack', name: 'rack' };
  const demo = { id: 'demo', name: 'Demo', simulated: true };
  const inventory = new Inventory(async () => ({ resources: await listResources(session.client) }));
  const services = {
    log: { info() {}, warn() {}, error() {} },
    connections: { session: async () => session, list: () => [demo, connection], on() {} },
    runs: { on() {} },
    inventory,
  };
  async function mergeRows(...names) {
    await inventory.refresh(connection);
    const rows = names.map((name) => {
      return { kind: 'guest', connection, guest: { ...world.ref(name), name } };
    });
    await mergeKubeconfig(services, rows);
  }
  const file = world.env.KUBECONFIG;
  const text = () => readFileSync(file, 'utf8');
  const contexts = () => parse(text()).contexts.map(({ name }) => name);
  return { world, services, connection, mergeRows, file, text, contexts };
}

test('every selected guest is merged or named, and one command undoes them all', async () => {
  const { world, services, mergeRows, contexts, file } = await openWindow();
  await world.apply(smallCluster());
  await world.addVm('old-k3s');
  await mergeRows('homelab-cp-1', 'nas', 'homelab-general-1', 'old-k3s');
  expect(contexts()).toEqual(['homelab', 'old-k3s']);
  expect(lastText().match(/context \S+ \w+ \w+/g)).toEqual([
    'context homelab was added',
    'context old-k3s was added',
  ]);
  expect(lastText()).toMatch(/nas.* was not merged: nas has no kubeconfig/);

  await undoKubeconfigMerge(services);
  expect(lastText()).toMatch(/merge of homelab and old-k3s into .* was undone\.$/);
  expect(existsSync(file)).toBe(false);
  await expect(undoKubeconfigMerge(services)).rejects.toThrow('There is no merge to undo');
});

test('a name that was asked for is not asked for again', async () => {
  const { world, mergeRows, contexts, file } = await openWindow();
  await world.addVm('old-k3s');
  writeFileSync(file, kubeconfigOf('work', 'old-k3s'));
  ask.mockResolvedValue('chosen');
  await mergeRows('old-k3s');
  await mergeRows('old-k3s');
  expect(ask).toHaveBeenCalledTimes(1);
  expect(lastText()).toContain('The context chosen is up to date');
  expect(contexts()).toEqual(['old-k3s', 'chosen']);
});

test('the merge after a run keeps an edit, and the command asks first', async () => {
  const { world, services, connection, mergeRows, file, text } = await openWindow();
  await world.apply(smallCluster());
  await mergeRows('homelab-cp-1');
  const merged = text();
  const edited = merged.replace(/(server: \S+):6443/, '$1:6444');
  writeFileSync(file, edited);

  const cluster = { name: 'homelab', machineNames: [] };
  announceMerge(services, await mergeCluster(services, connection, cluster));
  expect(lastText()).toContain('Slipway kept your own server.');
  expect(show.mock.lastCall).toContainEqual(expect.objectContaining({ title: 'Review Edits' }));
  await expect(mergeRows('homelab-cp-1')).rejects.toThrow(/cancelled/i);
  expect(show.mock.lastCall[1].detail).toMatch(/server .*:6444 becomes .*:6443/);
  expect(text()).toBe(edited);

  show.mockResolvedValueOnce('Replace');
  await mergeRows('homelab-cp-1');
  expect(text()).toBe(merged);

  writeFileSync(file, edited);
  const kept = await mergeCluster(services, connection, cluster);
  show.mockImplementationOnce(async (_, ...offers) => {
    return offers.find(({ title }) => title === 'Review Edits');
  });
  show.mockResolvedValueOnce('Replace');
  announceMerge(services, kept);
  await expect.poll(lastText, { timeout: 20_000 }).toContain('was refreshed');
  expect(text()).toBe(merged);
});

test("an entry of the release follows its cluster's API to a floating address", async () => {
  const { world, services, connection, file, text } = await openWindow();
  await world.apply(smallCluster({ api: { address: '192.0.2.49' } }));
  const cluster = { name: 'homelab', machineNames: [] };
  await mergeCluster(services, connection, cluster);
  const config = parse(text().replace('192.0.2.49', world.record('homelab-cp-1').address));
  const serverAfterMerge = async () => {
    writeFileSync(file, stringify(config));
    return (await mergeCluster(services, connection, cluster)).result.server;
  };
  expect(await serverAfterMerge()).not.toContain('192.0.2.49');
  delete config.clusters[0].cluster.extensions[0].extension.digests;
  expect(await serverAfterMerge()).toBe('https://192.0.2.49:6443');
});

test('an entry of the release follows a control plane to its new address from DHCP', async () => {
  const { world, services, connection, file, text } = await openWindow();
  const spec = smallCluster({ network: { dhcp: true }, workers: undefined });
  await world.apply(spec);
  const cluster = { name: 'homelab', machineNames: [] };
  await mergeCluster(services, connection, cluster);
  const config = parse(text());
  delete config.clusters[0].cluster.extensions[0].extension.digests;
  writeFileSync(file, stringify(config));

  await inProxmox(world, 'homelab-cp-1').power('stop');
  world.backend.dhcp.reserve(world.record('homelab-cp-1').mac, '192.0.2.77');
  const stop = new AbortController();
  const onEvent = ({ type, step }) => type === 'done' && /^lease/.test(step.id) && stop.abort();
  // Whether Kubernetes survives the move is not the point here.
  const run = world.run(await world.plan(spec), { signal: stop.signal, onEvent });
  await expect(run).rejects.toThrow('Cancelled');
  const { result } = await mergeCluster(services, connection, cluster);
  expect(result).toMatchObject({ server: 'https://192.0.2.77:6443', keptEdits: undefined });
});

test('the Cloud Explorer lists clusters, and gets a kubeconfig that a merge recognises', async () => {
  const { world, services, mergeRows, file } = await openWindow();
  await world.apply(smallCluster());
  await registerCloud(services);
  const [{ treeDataProvider: tree, getKubeconfigYaml }] = registerCloudProvider.mock.lastCall;
  const roots = await tree.getChildren();
  expect(roots.map((row) => tree.getTreeItem(row).label)).toEqual(['rack']);
  const [cluster] = await tree.getChildren(roots[0]);
  expect(tree.getTreeItem(cluster)).toMatchObject({
    label: 'homelab',
    contextValue: expect.stringContaining('providesKubeconfig'),
  });

  const yaml = await getKubeconfigYaml(cluster);
  expect(existsSync(file)).toBe(false);
  writeFileSync(file, yaml);
  await mergeRows('homelab-cp-1');
  expect(lastText()).toMatch(/^The context homelab is up to date in \S+$/);

  await world.destroy(smallCluster());
  expect(await getKubeconfigYaml(cluster)).toBeUndefined();
  expect(lastText()).toContain('homelab');
});
