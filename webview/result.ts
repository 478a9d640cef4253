/** The cluster's current state: its endpoint, its kubeconfig and its nodes. */
import type { HealthView, NodeView, PlainRequest } from '../src/extension/panel/protocol';
import { plural } from '../src/support/format';
import { tag, type Content, type Tag } from './dom';
import type { Page } from './page';
import { callout, guestLinks, roleInWords, section, silentIcon, type Tone } from './parts';

const NODE_STATES: Record<NodeView['node'], [Tone, string]> = {
  Ready: ['done', 'Ready'],
  NotReady: ['warning', 'NotReady'],
  absent: ['warning', 'Not joined'],
  unknown: ['waiting', 'Unknown'],
  none: ['done', 'Running'],
};
const MACHINE_STATES: Partial<Record<NodeView['status'], [Tone, string]>> = {
  stopped: ['failed', 'Stopped'],
  missing: ['failed', 'Missing'],
  unknown: ['waiting', 'Unknown'],
};
const OPTIONAL_COLUMNS = ['Role', 'Host', 'Version'];

function nodeRow(page: Page, machine: NodeView): Tag {
  const { name, vmid, host, role, address, version, status } = machine;
  const [tone, state] = MACHINE_STATES[status] ?? NODE_STATES[machine.node];
  const guest = status === 'running' && vmid ? { vmid, hasCloudInit: false } : undefined;
  return tag(
    'tr',
    { key: name },
    tag('th', { attributes: { scope: 'row' } }, name),
    tag('td', '', tag('span', 'state', silentIcon(tone), state)),
    tag('td', '', address),
    [roleInWords(role), host, version].map((text) => tag('td', 'optional', text)),
    tag('td', 'optional', guestLinks(page, name, guest)),
  );
}

function nodeTable(page: Page, { machines, foreignNodes = [] }: HealthView): Tag {
  const column = (name: string, className = ''): Tag =>
    tag('th', { class: className, attributes: { scope: 'col' } }, name);
  const headings = [
    ['Machine', 'Health', 'Address'].map((name) => column(name)),
    [...OPTIONAL_COLUMNS, 'Open'].map((name) => column(name, 'optional')),
  ];
  const foreign = foreignNodes.map((node): NodeView => {
    return { ...node, name: `${node.name} (created elsewhere)`, status: 'running' };
  });
  const rows = [...machines, ...foreign].map((machine) => nodeRow(page, machine));
  return tag('table', '', tag('thead', '', tag('tr', '', headings)), tag('tbody', '', rows));
}

function fact(name: string, value: Content): Content {
  return value && tag('div', { key: name }, tag('dt', '', name), tag('dd', '', value));
}

function readiness({ machines }: HealthView): string {
  const nodes = machines.filter(({ node }) => node !== 'none');
  const ready = nodes.filter(({ node }) => node === 'Ready');
  return `${ready.length} of ${plural(nodes.length, 'node')} ready`;
}

function webConsoleLinks({ view: { webConsole }, send }: Page): Content {
  const link = (label: string, type: PlainRequest): Tag =>
    tag('button', { key: type, class: 'link', on: { click: () => send({ type }) } }, label);
  if (!webConsole) return undefined;
  const { url, user } = webConsole;
  const copy = link(`Copy the password of ${user}`, 'copyAdminPassword');
  return tag('div', 'web-console', link(url, 'openWebConsole'), copy);
}

export function resultSections(page: Page): Content {
  const { health, checkedAt, kubernetesVersion, kubeconfig } = page.view;
  const facts = [
    fact('Endpoint', health?.server && tag('code', '', health.server)),
    fact('Health', health && `${readiness(health)} at ${checkedAt}`),
    fact('Kubernetes', kubernetesVersion),
    fact('Distribution', health?.version && `${health.distribution} ${health.version}`),
    fact('Kubeconfig', kubeconfig?.text),
    fact('Web console', health && webConsoleLinks(page)),
  ];
  return [
    facts.some(Boolean) && tag('dl', '', facts),
    health && tag('div', 'health', callout('warning', health.notes)),
    health && section('Nodes', nodeTable(page, health)),
  ];
}
