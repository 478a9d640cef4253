/** Asks for a connection, a name, a distribution, a size, a domain if needed, and addresses. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { apply } from '../../operations/apply';
import {
  describeUnheard,
  readNetworkFacts,
  type NetworkFacts,
} from '../../operations/preview/networkFacts';
import { domainName } from '../../spec/schema/names';
import { CancelledError, SlipwayError } from '../../support/errors';
import { chooseConnection } from '../connections/choose';
import type { Connection } from '../connections/connections';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { blocksInSpecs } from '../specs/takenAddresses';
import { runCommand } from '../ui/commands';
import { inform, warn } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { ask, choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';
import { DISTRIBUTIONS, sizesFor } from './choices';
import { NETWORK_EXAMPLE, readNetwork, suggestNetwork, type Surroundings } from './network';
import { refusalOf, suggestName, writeSpec } from './specFile';
import { specText, type Answers } from './specText';

const TITLE = 'New Cluster';
/** RFC 8375 reserves this domain for home networks. */
const USUAL_DOMAIN = 'home.arpa';

function startDemo({ demo, log }: Services): Promise<void> {
  const onCrash = (): void =>
    warn(log, 'The simulated Proxmox stopped, and its machines no longer exist.');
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

/** The active file's workspace folder, or else the first workspace folder, or else ~/slipway. */
function specFolder(): string {
  const { workspace, window } = vscode;
  const edited = window.activeTextEditor?.document.uri;
  const folder =
    (edited && workspace.getWorkspaceFolder(edited)) ?? workspace.workspaceFolders?.[0];
  return folder?.uri.fsPath ?? join(homedir(), 'slipway');
}

function askName(folder: string, { resources: { guests } }: NetworkFacts): Promise<string> {
  return ask({
    title: `${TITLE}: Name`,
    prompt: `Name the cluster. Its spec is saved in ${folder}.`,
    value: suggestName(folder, guests),
    accept(text) {
      const refusal = refusalOf(text.trim(), folder, guests);
      if (refusal) throw new SlipwayError(refusal);
      return text.trim();
    },
  });
}

function askDomain(name: string): Promise<string> {
  return ask({
    title: `${TITLE}: Domain`,
    prompt: `Enter a DNS domain. The cluster's DNS names will be under ${name}.<domain>, and cannot be changed later.`,
    value: USUAL_DOMAIN,
    accept(text) {
      const domain = domainName.safeParse(text).data;
      if (domain) return domain;
      throw new SlipwayError('Enter a domain such as example.com.');
    },
  });
}

/** The last question, whose answer completes the spec. */
function askAddresses(answers: Omit<Answers, 'network'>, facts: Surroundings): Promise<string> {
  const value = suggestNetwork(facts, answers.size);
  const source = value
    ? 'No guest or spec is known to use this range.'
    : 'Proxmox reports no subnet with enough free addresses.';
  const known = [source, describeUnheard(facts.unheard)].filter(Boolean).join(' ');
  return ask({
    title: `${TITLE}: Addresses`,
    prompt: `Enter an address range for the machines. ${known} Keep the range outside your DHCP server's pool.`,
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
    `${TITLE}: Distribution`,
    'Choose a Kubernetes distribution',
    DISTRIBUTIONS.map((value) => ({ label: value.title, description: value.summary, value })),
  );
  const sizes = sizesFor(facts.resources.hosts, distribution);
  const size = await choose(
    `${TITLE}: Size`,
    'Choose a cluster size',
    sizes.map((value) => ({ label: value.title, description: value.description, value })),
  );
  const domain = distribution.newSpecNeeds?.domain ? await askDomain(name) : undefined;
  const answers = {
    name,
    connection: connection.name,
    distribution: distribution.name,
    size,
    domain,
  };
  const otherSpecs = await blocksInSpecs(vscode.Uri.file(folder));
  const text = await askAddresses(answers, { ...facts, otherSpecs });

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
