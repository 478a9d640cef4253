/** Runs inside the extension host, of desktop VS Code or of code-server. The order matters. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { contributes, name, publisher } from '../../package.json';

const DEADLINE_MS = 60_000;
const slipway = vscode.extensions.getExtension(`${publisher}.${name}`);
const kubernetes = vscode.extensions.getExtension('ms-kubernetes-tools.vscode-kubernetes-tools');

const SPEC = `apiVersion: slipway/v1
name: lab
distribution: k3s
version: v1.35
network:
  addresses: 192.0.2.160-192.0.2.169/24
  gateway: 192.0.2.1
api:
  address: 192.0.2.21
controlPlane:
  count: 1
  memroy: 4GiB
`;
let spec: vscode.TextDocument;

async function until<T>(what: string, look: () => T | Thenable<T>): Promise<T> {
  for (const end = Date.now() + DEADLINE_MS; Date.now() < end; await sleep(100)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

function positionOf(text: string): vscode.Position {
  return spec.positionAt(spec.getText().indexOf(text));
}

function problem(pattern: RegExp): vscode.Diagnostic | undefined {
  return vscode.languages.getDiagnostics(spec.uri).find(({ message }) => pattern.test(message));
}

async function completions(text: string): Promise<string[]> {
  const command = 'vscode.executeCompletionItemProvider';
  const list = await vscode.commands.executeCommand(command, spec.uri, positionOf(text));
  return list.items.map(({ label }) => label.label ?? label);
}

/** Applies the problem's first quick fix. */
async function repair(pattern: RegExp): Promise<void> {
  const { range } = await until(`the problem ${pattern}`, () => problem(pattern));
  const fix = await until(`a quick fix for ${pattern}`, async () => {
    const command = 'vscode.executeCodeActionProvider';
    const actions = await vscode.commands.executeCommand(command, spec.uri, range, 'quickfix');
    return actions.find(({ edit }) => edit);
  });
  assert.ok(await vscode.workspace.applyEdit(fix.edit));
  await until(`${pattern} to go`, () => !problem(pattern));
}

const TESTS: Record<string, () => Promise<void>> = {
  async 'a spec activates the extension, which registers every command'() {
    const uri = vscode.Uri.joinPath(vscode.workspace.workspaceFolders[0].uri, 'lab.slipway.yaml');
    await vscode.workspace.fs.writeFile(uri, Buffer.from(SPEC));
    ({ document: spec } = await vscode.window.showTextDocument(uri));
    assert.equal(spec.languageId, 'slipway');
    await until('activation', () => slipway.isActive);
    const registered = await vscode.commands.getCommands();
    const missing = contributes.commands.filter(({ command }) => !registered.includes(command));
    assert.deepEqual(missing, []);
  },

  async 'a misspelt key is marked and repaired, and then has a hover'() {
    await repair(/memroy is an unknown key/);
    const command = 'vscode.executeHoverProvider';
    const [hover] = await vscode.commands.executeCommand(command, spec.uri, positionOf('memory'));
    assert.match(hover.contents[0].value, /bare number is MiB/);
  },

  async 'the Kubernetes extension is left inactive, and gets a cloud once it is active'() {
    assert.equal(kubernetes.isActive, false);
    const { providers } = await kubernetes.activate();
    const { cloudName, treeDataProvider } = await until('a cloud provider', () => providers[0]);
    assert.equal(cloudName, 'Proxmox');
    const [row] = await treeDataProvider.getChildren();
    assert.equal(treeDataProvider.getTreeItem(row).label, 'Add Connection');
  },

  // The simulator is a child process of the host's own runtime, and is reached over pinned TLS.
  async "the demo's Proxmox finds a taken address, and has a free one"() {
    await vscode.commands.executeCommand('slipway.tryDemo');
    await vscode.window.showTextDocument(spec);
    await repair(/in use by guest 101/);
    assert.doesNotMatch(spec.getText(), /192\.0\.2\.21$/m);
  },

  async "versions complete, with each minor's newest release"() {
    const hasRelease = (label: string): boolean => /^v1\.35\.\d+\+k3s1$/.test(label);
    await until('a release of v1.35', async () => (await completions('v1.35')).some(hasRelease));
  },
};

/** What VS Code calls. It stops at the first failure, since each test builds on the last. */
export async function run(): Promise<void> {
  try {
    for (const [title, test] of Object.entries(TESTS)) {
      await test();
      console.log(`passed: ${title}`);
    }
  } finally {
    await vscode.commands.executeCommand('slipway.stopDemo');
  }
}
