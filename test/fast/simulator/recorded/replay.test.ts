// Sends each request that was recorded from Proxmox VE's own API code to the simulator.
// @module-tag e2e
import { describe, expect, test } from 'vitest';
import { rawProxmox } from '../../../support/rawProxmox';
import { hasRecordings, readRecording } from '../../../support/recordings';
import { arrange, reset } from './state';
import { outcomeOf, startLike, stubFailures } from './tasks';

const listed = (release, route, lines) => lines.map((line) => `${release} GET ${route} ${line}`);
const zoneFields = (type, fields) => [
  `data[${type}] is ok`,
  ...['id', 'node', 'status', 'type', type, ...fields].map((key) => `data[${type}].${key}: string`),
];
const vmStatus = '/nodes/N/qemu/ID/status/current';
const diskCounters = ['lacks data.diskread: number', 'lacks data.diskwrite: number'];

/** Every field that the simulator lacks or adds. No status and no error text differs. */
const knownDifferences = {
  // Where releases of one line differ, the simulator follows the newest: 8.4.21 and 9.2.11.
  8: listed('8.4.0', vmStatus, diskCounters),
  9: [
    ...listed('9.0.3', vmStatus, [...diskCounters, 'adds data.clipboard: null']),
    ...listed('9.0.3', '/nodes/N/status', [
      'adds data.cpuinfo.family: string',
      'adds data.cpuinfo.vendor: string',
    ]),
    ...listed('9.0.3', '/cluster/resources', [
      ...zoneFields('sdn', []).map((field) => `lacks ${field}`),
      ...zoneFields('network', ['network-type']).map((field) => `adds ${field}`),
    ]),
    // Proxmox leaves it out for a guest whose statistics are in the format of PVE 8.
    ...listed('9.0.3', '/cluster/resources', ['adds data[qemu].memhost: number']),
    ...listed('9.2.11', '/cluster/resources', ['adds data[qemu].memhost: number']),
    // The recording's agent was a stand-in, which sent an empty stream. QEMU's leaves it out.
    ...listed('9.2.11', '/nodes/N/qemu/ID/agent/exec-status', ['lacks data.err-data: string']),
  ],
};

function routeOf({ method, path }) {
  const plain = path
    .replace(/UPID(?::\w+){4}:(\w+):[^/]*/, '$1')
    .replace(/content\/.+/, 'content/V');
  return `${method} ${plain.replace(/\/pve\d/, '/N').replace(/\/\d+/, '/ID')}`;
}

/** Addresses in Perl's memory and process IDs differ from run to run. */
function steady(text) {
  return text.replace(/0x[\da-f]+|(?<=tmp_dwnl\.)\d+/g, '#');
}

/** Each field with its type. Of a list, the rows that have an `id` are told apart by it. */
function fieldsOf(value, name = 'data') {
  if (value === null || value === undefined) return [`${name}: null`];
  if (typeof value === 'string' && value.startsWith('UPID:')) {
    const [, host, , , , type, id] = value.split(':');
    return [`${name}: task ${type} ${id} on ${host}`];
  }
  if (typeof value !== 'object') return [`${name}: ${typeof value}`];
  if (!Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, field]) => fieldsOf(field, `${name}.${key}`));
  }
  return [`${name}: list`, ...value.flatMap((row) => fieldsOf(row, `${name}[${row.id ?? ''}]`))];
}

/** What is compared: the status, every error text, the fields, and each state that is named. */
function factsOf({ path }, { status, reason, body }) {
  const facts = [`status ${status} ${reason}`];
  if (!body) return [...facts, 'no body'];
  const { data, message, errors, total } = body;
  facts.push(...fieldsOf(data));
  if (message) facts.push(`message ${message}`);
  if (errors) facts.push(`errors ${JSON.stringify(errors)}`);
  if (total !== undefined) facts.push(`total: ${typeof total}`);
  if (path.includes('/tasks/') && data) facts.push(`outcome ${outcomeOf(body)}`);
  for (const row of [data].flat()) {
    if (row?.status) facts.push(`data[${row.id}] is ${row.status}`);
  }
  return facts.map(steady);
}

async function startProxmox(pve, exchanges) {
  const proxmox = await rawProxmox({ pve });
  const recorded = exchanges.findLast(({ path }) => path === '/access/permissions');
  const agent = {
    interfaces: async () => [
      { name: 'lo', mac: '00:00:00:00:00:00', addresses: [{ address: '127.0.0.1', prefix: 8 }] },
    ],
    exec: async () => ({ exitCode: 0, stdout: Buffer.from('a'), stderr: Buffer.alloc(0) }),
    readFile: async (file) => (file === '/nope' ? undefined : Buffer.from('{}')),
  };
  proxmox.backend.agent = async () => agent;
  return {
    ...proxmox,
    api: proxmox.granted({ privileges: Object.keys(recorded.reply.data['/']) }),
    admin: proxmox.granted({ role: 'Administrator' }),
  };
}

/** Most exchanges were made with the documented role, and those about accounts by an administrator. */
function clientFor(proxmox, { path, status, reply }) {
  if (status === 401) return proxmox.withToken('nobody@pve!token=wrong');
  const seesZones = path === '/cluster/resources' && reply.data.some((row) => row.status === 'ok');
  return seesZones || /^\/access\/(?!permissions)/.test(path) ? proxmox.admin : proxmox.api;
}

function send(client, { method, path, params }) {
  if (!params.upload) return client.call(method, path, params);
  const parts = [
    ['content', 'iso'],
    ['filename', 'bytes', params.upload.split(' ')[1]],
  ];
  return client.upload(path.replace(/\/upload$/, ''), parts);
}

/** Digests, process IDs and UPIDs are the simulator's own. A digest that was stale stays stale. */
async function prepare(proxmox, exchange) {
  const { api } = proxmox;
  const { path, reason } = exchange;
  const params = { ...exchange.params };
  if (path.includes('/tasks/')) {
    const { upid, release } = await startLike(proxmox, exchange, (request) => send(api, request));
    // The logs of real programs are longer.
    if (params.start) params.start = '0';
    return { path: path.replace(/UPID[^/]+/, upid), params, release };
  }
  const release = await arrange(proxmox, exchange);
  if (params.digest && !/mismatch|modified/.test(reason)) {
    params.digest = (await api.get(path)).digest;
  }
  if (params.pid) {
    params.pid = (await api.data('POST', path.replace('-status', ''), { command: 'a' })).pid;
  }
  return { path, params, release };
}

async function replay(proxmox, exchange) {
  const { simulator } = proxmox;
  await reset(simulator);
  const { release, ...request } = await prepare(proxmox, exchange);
  const client = clientFor(proxmox, exchange);
  const { status, reason, text } = await send(client, { ...exchange, ...request });
  release?.();
  await Promise.all(simulator.state.tasks.newestFirst().map((task) => task.finished));
  return { status, reason, body: text && JSON.parse(text) };
}

function differencesOf(exchange, answer) {
  const recorded = factsOf(exchange, { ...exchange, body: exchange.reply });
  const simulated = factsOf(exchange, answer);
  return [
    ...recorded.filter((fact) => !simulated.includes(fact)).map((fact) => `lacks ${fact}`),
    ...simulated.filter((fact) => !recorded.includes(fact)).map((fact) => `adds ${fact}`),
  ].map(
    (line) => `${exchange.pve} ${routeOf(exchange)} ${line.replace(/\[(\w+)\/[^\]]*\]/, '[$1]')}`,
  );
}

describe.runIf(hasRecordings())("exchanges recorded from Proxmox VE's own API code", () => {
  const read = () => readRecording('pve8-9-exchanges.json');

  test.for([
    [8, 163],
    [9, 231],
  ])('the simulated PVE %i answers all %i alike', { timeout: 120_000 }, async ([pve, count]) => {
    const exchanges = read().filter((exchange) => exchange.pve.startsWith(`${pve}.`));
    const proxmox = await startProxmox(pve, exchanges);
    const [compared, notServed, differences] = [[], [], []];
    for (const exchange of exchanges) {
      const answer = await replay(proxmox, exchange);
      (answer.status === 501 ? notServed : compared).push(routeOf(exchange));
      differences.push(...differencesOf(exchange, answer));
    }
    expect(notServed).toEqual([]);
    expect(compared).toHaveLength(count);
    expect([...new Set(differences)].sort()).toEqual(knownDifferences[pve].toSorted());
    expect(proxmox.simulator.violations).toEqual([]);
  });

  test('only these errors are injected, so that their text proves nothing', () => {
    const isInjected = ({ path, reason, reply }) =>
      path.includes('/tasks/')
        ? stubFailures.test(outcomeOf(reply))
        : reason === 'Connection timed out';
    expect(read().filter(isInjected).map(routeOf)).toEqual([
      'GET /nodes/N/tasks/vzcreate/status',
      'GET /nodes/N/tasks/vzcreate/log',
      'GET /nodes/N/tasks/vzstart/status',
      'GET /nodes/N/tasks/qmigrate/status',
      'GET /nodes/N/storage/local/content',
    ]);
  });
});
