import { expect, it, vi } from 'vitest';
import { runDoctor } from '../../../src/operations/doctor/doctor';
import { describeReport } from '../../../src/operations/doctor/report';
import { shapeOf } from '../../../src/operations/doctor/shape';
import { ProxmoxError } from '../../../src/proxmox/errors';
import { quietActivity } from '../../../src/support/activity';
import { startWorld } from '../../support/world';

/** `alter` stands for a Proxmox that answers otherwise than the simulator. */
function examine(world, alter = (_path, reply) => reply) {
  return world.withSession((session) => {
    const get = session.client.get.bind(session.client);
    vi.spyOn(session.client, 'get').mockImplementation((path, ...rest) =>
      alter(path, get(path, ...rest)),
    );
    return runDoctor(session, quietActivity());
  });
}

function checksWith(verdict, { findings }) {
  return findings.filter((finding) => finding.verdict === verdict).map(({ check }) => check);
}

function linesOf(report) {
  return describeReport(report).split('\n');
}

it('passes a healthy Proxmox, changes nothing, and reports no value of a guest', async () => {
  const world = await startWorld();
  for (const guest of world.proxmox.state.guests.values()) guest.config.description = 'hunter2';
  const before = world.snapshot();
  const report = await examine(world);

  expect(report.ok).toBe(true);
  expect(checksWith('warning', report)).toEqual([]);
  expect(checksWith('ok', report)).toEqual(
    expect.arrayContaining(['Reply: qemu config', 'Refusal: missing guest', 'Console: VM']),
  );
  expect(world.snapshot()).toEqual(before);
  expect(world.writes().map(({ path }) => path.split('/').at(-1))).toEqual(
    Array(3).fill('termproxy'),
  );
  expect(world.proxmox.consoles.sessions.map(({ input }) => String(input))).toEqual(['', '', '']);
  expect(describeReport(report)).toContain('description: string');
  expect(describeReport(report)).not.toMatch(/hunter2|192\.0\.2/);
  expect(linesOf(report)[0]).toBe('Slipway should work here. No check found a problem.');
  expect(linesOf(report)).not.toContain('Needs action:');
});

it('warns of what a fresh Proxmox VE 8 lacks', async () => {
  const report = await examine(await startWorld({ pve: 8, stock: true }));
  expect(report.ok).toBe(true);
  expect(checksWith('warning', report)).toEqual(['Storages: pve1', 'Console: host']);
  expect(linesOf(report)[0]).toContain('some features may not until you act on the warnings');
});

it('names the missing privileges and an offline host, and goes on', async () => {
  const world = await startWorld();
  world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ path: '/', role: 'PVEAuditor' });
  await world.proxmox.setHostOnline('pve3', false);
  const report = await examine(world);

  expect(report.ok).toBe(true);
  expect(checksWith('ok', report)).toContain('Privileges: inventory');
  expect(checksWith('skipped', report)).toContain('Console: VM');
  expect(describeReport(report)).toContain('lacks VM.Config.HWType and VM.Console');
  expect(describeReport(report)).toContain('offline: pve3');
  expect(linesOf(report)[0]).toContain('may lack the privileges to build clusters');
  expect(linesOf(report)[4]).toMatch(/^warning +Privileges: clusters\./);
  expect(describeReport(report)).not.toContain(world.env.PROXMOX_VE_API_TOKEN.split('!')[0]);
});

it('fails where Proxmox is not as assumed: its version, a field, or the words of a refusal', async () => {
  const report = await examine(await startWorld(), async (path, pending) => {
    const reply = await pending.catch((error) => {
      throw path.endsWith('/config') ? new ProxmoxError('Gone', 404, 'guest not found') : error;
    });
    if (path === '/version') return { version: '8.3.5' };
    if (path !== '/cluster/resources') return reply;
    return reply.map(({ plugintype, ...row }) => ({ ...row, plugin: plugintype }));
  });
  expect(report.ok).toBe(false);
  expect(checksWith('failed', report)).toEqual([
    'Version',
    'Reply: resources (storage)',
    'Refusal: missing guest',
  ]);
  expect(describeReport(report)).toContain('The reply lacks plugintype');
});

it('keeps the login and the address out of a failure that quotes them', async () => {
  const world = await startWorld();
  const { PROXMOX_VE_API_TOKEN: token, PROXMOX_VE_ENDPOINT: endpoint } = world.env;
  const report = await examine(world, async (_path, pending) => {
    await pending;
    throw new Error(`${endpoint} choked on ${token}`);
  });
  expect(report.findings).toMatchObject([{ check: 'Connection', verdict: 'failed' }]);
  expect(report.findings[0].summary).toMatch(/^https:\/\/<address>:\d+ choked on <user>=\*\*\*$/);
});

it('leads with the conclusion and the worst findings, and keeps the order of the JSON', () => {
  const findings = [
    { check: 'Reply: hosts', verdict: 'ok', summary: 'As expected', shape: '{node: string}' },
    { check: 'Console: VM', verdict: 'skipped', summary: 'No VM' },
    { check: 'Clock', verdict: 'warning', summary: 'Late', hint: 'Set it.' },
    { check: 'Quorum', verdict: 'failed', summary: 'Lost', evidence: '1 of 3' },
  ];
  const report = { ok: false, environment: { login: 'token' }, findings: [...findings] };
  expect(linesOf(report)).toEqual([
    'Slipway will not work reliably here until the failed checks pass.',
    'Checks: 1 ok, 1 warning, 1 failed, 1 skipped.',
    '',
    'Needs action:',
    'failed   Quorum. Lost',
    '         | 1 of 3',
    'warning  Clock. Late',
    '         Set it.',
    '',
    'Skipped:',
    'skipped  Console: VM. No VM',
    '',
    'Passed:',
    'ok       Reply: hosts. As expected',
    '',
    'Environment:',
    'login: token',
    '',
    "Fields in Proxmox's replies, for bug reports:",
    'Reply: hosts: {node: string}',
  ]);
  expect(report.findings).toEqual(findings);
});

it('describes rows by the types of their fields', () => {
  const rows = [
    { id: 1, tags: ['a'] },
    { id: '2', more: { on: null } },
  ];
  expect(shapeOf([rows])).toBe('[{id: number | string, more?: {on: null}, tags?: [string]}]');
});
