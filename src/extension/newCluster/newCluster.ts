/** Five questions at most: which Proxmox, a name, a distribution, a size and the addresses. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { apply } from '../../operations/apply';
import { readNetworkFacts, type NetworkFacts } from '../../operations/preview/networkFacts';
import { CancelledError, SlipwayError } from '../../support/errors';
import { chooseConnection } from '../connections/choose';
import type { Connection } from '../connections/connections';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { runCommand } from '../ui/commands';
import { inform, warn } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { ask, choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';
import { DISTRIBUTIONS, sizesFor } from './choices';
import { NETWORK_EXAMPLE, readNetwork, suggestNetwork } from './network';
import { refusalOf, suggestName, writeSpec } from './specFile';
import { specText, type Answers } from './specText';

const TITLE = 'New Cluster';

function startDemo({ demo, log }: Services): Promise<void> {
  const onCrash = (): void =>
    warn(log, 'The simulated Proxmox stopped, and its machines are gone.');
  return withProgress('Starting a simulated Proxmox', ({ signal }) => demo.start(signal, onCrash));
}

async function findConnection(services: Services): Promise<Connection> {
  const { connections } = services;
  if (connections.list().length === 0) {
    const connect = await choose<() => Promise<void>>(TITLE, 'There is no connection yet', [
      {
        label: 'Add Connection',
        description: 'Build on your own Proxmox',
        value: () => runCommand('slipway.addConnection'),
      },
      {
        label: 'Use the Demo',
        description: 'Build on a Proxmox that is simulated on this computer',
        value: () => startDemo(services),
      },
    ]);
    await connect();
    // Add Connection was dismissed, or has reported its own failure.
    if (connections.list().length === 0) throw new CancelledError();
  }
  return chooseConnection(connections.list(), TITLE);
}

/** The folder of the file being edited, else the first, else one in the user's home. */
function specFolder(): string {
  const { workspace, window } = vscode;
  const edited = window.activeTextEditor?.document.uri;
  const folder =
    (edited && workspace.getWorkspaceFolder(edited)) ?? workspace.workspaceFolders?.[0];
  return folder?.uri.fsPath ?? join(homedir(), 'slipway');
}

function askName(folder: string, { resources: { guests } }: NetworkFacts): Promise<string> {
  return ask({
    title: `${TITLE} (1/4)`,
    prompt: `Name the cluster. Its spec is saved in ${folder}.`,
    value: suggestName(folder, guests),
    accept(text) {
      const refusal = refusalOf(text.trim(), folder, guests);
      if (refusal) throw new SlipwayError(refusal);
      return text.trim();
    },
  });
}

/** The last question, whose answer completes the spec. */
function askAddresses(answers: Omit<Answers, 'network'>, facts: NetworkFacts): Promise<string> {
  const value = suggestNetwork(facts, answers.size);
  const source = value ? 'No guest is known to use these.' : 'Proxmox shows no subnet with room.';
  return ask({
    title: `${TITLE} (4/4)`,
    prompt: `Addresses for the machines. ${source} Keep them out of your DHCP server's pool.`,
    placeholder: NETWORK_EXAMPLE,
    value,
    accept: (text) => specText({ ...answers, network: readNetwork(text, facts, answers.size) }),
  });
}

export async function newCluster(services: Services): Promise<void> {
  const connection = await findConnection(services);
  const { client } = await services.connections.session(connection);
  const facts = await withProgress(`Reading ${connection.name}`, ({ signal }) => {
    return readNetworkFacts(client, signal);
  });

  const folder = specFolder();
  const name = await askName(folder, facts);
  const distribution = await choose(
    `${TITLE} (2/4)`,
    'Which Kubernetes?',
    DISTRIBUTIONS.map(({ name, description }) => ({ label: name, description, value: name })),
  );
  const sizes = sizesFor(facts.resources.hosts);
  const size = await choose(
    `${TITLE} (3/4)`,
    'How large?',
    sizes.map((value) => ({ label: value.title, description: value.description, value })),
  );
  const answers = { name, connection: connection.name, distribution, size };
  const text = await askAddresses(answers, facts);

  const spec = vscode.Uri.file(await writeSpec(folder, name, text));
  await vscode.window.showTextDocument(spec, { preview: false });
  const provision = async (): Promise<void> =>
    propose(services, await findTarget(services, spec), apply);
  inform(
    services.log,
    `The spec of ${name} is saved. Nothing is built until you confirm its plan.`,
    [{ title: 'Provision Cluster', run: provision }],
  );
}
