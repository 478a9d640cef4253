// The panel's buttons, against the simulator. VS Code is a stand-in that records what it is shown.
// @module-tag e2e
import { expect, onTestFinished, test, vi } from 'vitest';
import { Session } from '../../../src/machines/access/session';
import { settingsFrom } from '../../../src/machines/access/settings';
import { destroyCluster } from '../../../src/extension/commands/destroyCluster';
import { planCluster } from '../../../src/extension/commands/planCluster';
import { replaceMachine } from '../../../src/extension/commands/replaceMachine';
import { showClusterPanel } from '../../../src/extension/commands/showClusterPanel';
import { findTarget } from '../../../src/extension/editor/target';
import { Runs } from '../../../src/extension/runs/runs';
import { smallCluster, startWorld } from '../../support/world';

const tabs = vi.hoisted(() => []);
const START = { method: 'POST', path: /\/status\/start$/ };

vi.mock('../../../src/extension/editor/target', () => ({ findTarget: vi.fn() }));
vi.mock('../../../src/extension/editor/specDocument', () => ({ refuseErrors() {} }));
vi.mock('../../../src/extension/workflow/followChanges', () => ({ followChanges() {} }));
vi.mock('vscode', () => {
  function createWebviewPanel() {
    const tab = { visible: true, reveal() {}, onDidChangeViewState() {} };
    const webview = {
      asWebviewUri: String,
      postMessage: ({ view }) => (tab.view = view),
      onDidReceiveMessage: (receive) => (tab.send = receive),
    };
    tabs.push(Object.assign(tab, { webview, onDidDispose: (close) => (tab.close = close) }));
    return tab;
  }
  const createStatusBarItem = () => ({ show() {}, dispose() {} });
  const showMessage = async () => {};
  return {
    Uri: Object.assign(class {}, { joinPath: String }),
    ViewColumn: {},
    StatusBarAlignment: {},
    ProgressLocation: {},
    commands: { executeCommand() {} },
    workspace: { getConfiguration: () => new Map() },
    window: {
      createWebviewPanel,
      createStatusBarItem,
      withProgress() {},
      showInformationMessage: showMessage,
      showErrorMessage: showMessage,
    },
  };
});

async function openWindow() {
  const world = await startWorld();
  const session = new Session(settingsFrom(world.env));
  onTestFinished(() => session.close());
  const services = {
    log: { info() {}, warn() {}, error() {} },
    diagnostics: { show() {} },
    connections: { session: async () => session },
    runs: new Runs(),
    panels: new Map(),
  };
  const uri = { fsPath: world.folder, toString: () => 'spec' };
  const type = (spec) => {
    const file = { uri, spec, problems: [], locate: (problem) => problem };
    const connection = { id: '1', name: 'rack' };
    findTarget.mockResolvedValue({ file, connection, session, label: 'homelab on rack' });
  };
  return { world, services, type };
}

/** Asks for the view as a webview does, until it matches and nothing is being waited for. */
async function shows(expected) {
  const tab = tabs.at(-1);
  const view = () => {
    tab.send({ type: 'watch', stepIds: [] });
    return tab.view;
  };
  await expect.poll(view, { timeout: 120_000 }).toMatchObject({ busy: undefined, ...expected });
  return tab.view;
}

function approve({ planId }, typedName = '') {
  tabs.at(-1).send({ type: 'approve', planId, typedName });
}

test('a plan does not run once its spec has changed, nor on an approval of an older plan', async () => {
  const { world, services, type } = await openWindow();
  type(smallCluster());
  await planCluster(services);
  const first = await shows({ stage: 'plan' });
  type(smallCluster({ workers: { general: { count: 2 } } }));
  approve(first);
  await shows({ stage: 'plan', notice: expect.stringContaining('a new plan') });
  approve(first);
  await shows({ stage: 'plan', plan: { summary: expect.stringContaining('3 machines') } });
  expect(world.writes()).toEqual([]);
});

test('a run outlasts its tab, is cancelled, fails, resumes and is destroyed', async () => {
  const { world, services, type } = await openWindow();
  let release;
  const until = new Promise((resolve) => (release = resolve));
  world.proxmox.addFault({ ...START, effect: { kind: 'hold-task', until } });
  type(smallCluster());
  await planCluster(services);
  approve(await shows({ stage: 'plan' }));
  await shows({ stage: 'running' });

  const closed = tabs.at(-1);
  closed.close();
  await showClusterPanel(services);
  expect(tabs.at(-1)).not.toBe(closed);
  await shows({ stage: 'running' });
  await expect(destroyCluster(services)).rejects.toThrow('already working');
  tabs.at(-1).send({ type: 'cancel' });
  await shows({ stage: 'stopped', run: { state: 'cancelled' } });
  release();

  const effect = { kind: 'status', status: 500, when: 'before', message: 'no space left' };
  world.proxmox.addFault({ method: 'DELETE', path: /\/content\/.*homelab-cp-1/, effect });
  tabs.at(-1).send({ type: 'resume' });
  await shows({ stage: 'stopped', run: { failures: [{ machine: 'homelab-cp-1' }] } });
  tabs.at(-1).send({ type: 'resume' });
  await shows({ stage: 'done', health: { state: 'ready' }, kubeconfig: { isMerged: true } });

  await destroyCluster(services);
  const end = await shows({ stage: 'plan', plan: { needsName: true } });
  approve(end, 'yes');
  await shows({ stage: 'plan' });
  approve(end, 'homelab');
  await shows({ stage: 'done', operation: { outcome: { title: 'homelab is destroyed' } } });
  expect(world.guest('homelab-cp-1')).toBeUndefined();
}, 240_000);

test('a replacement that fails resumes without deleting the new machine', async () => {
  const { world, services, type } = await openWindow();
  await world.apply(smallCluster());
  type(smallCluster());
  const record = world.record('homelab-general-1');
  await replaceMachine(services, { kind: 'guest', member: { machine: { record } } });
  const { plan } = await shows({ stage: 'plan', subject: record.name });
  expect(plan).toMatchObject({ summary: 'Slipway will replace 1 machine.', deletions: [] });
  const failOnce = (request) =>
    world.proxmox.addFault({ ...request, effect: { kind: 'fail-task', message: 'broken' } });
  const deletion = { method: 'DELETE', path: /\/qemu\/\d+$/ };

  failOnce(deletion);
  approve(tabs.at(-1).view, 'homelab');
  await shows({ stage: 'stopped' });
  tabs.at(-1).send({ type: 'resume' });
  const again = await shows({
    stage: 'plan',
    operation: { verb: 'Replace' },
    plan: { needsName: true },
  });

  failOnce(START);
  approve(again, 'homelab');
  const { run } = await shows({
    stage: 'stopped',
    run: { failures: [{ step: 'Start the machine' }] },
  });
  expect(run.lanes.filter(({ name }) => name === record.name)).toHaveLength(1);
  const writesBefore = world.writes().length;
  tabs.at(-1).send({ type: 'resume' });
  await shows({ stage: 'done', health: { state: 'ready' } });
  const paths = world
    .writes()
    .slice(writesBefore)
    .filter(({ method }) => method === 'DELETE');
  expect(paths.filter(({ path }) => deletion.path.test(path))).toEqual([]);
}, 240_000);
