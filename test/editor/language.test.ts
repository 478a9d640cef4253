import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { planCluster } from '../../src/operations/apply';
import { planDestroy } from '../../src/operations/destroy';
import { runPlan } from '../../src/operations/run';
import { Session } from '../../src/machines/access/session';
import { settingsFrom } from '../../src/machines/access/settings';
import { rolesOf } from '../../src/simulator/access/roles';
import { quietActivity } from '../../src/support/activity';
import { scratchFolder } from '../support/world';
import { test } from './harness/fixtures';
import { SpecEditor } from './harness/specEditor';
import { addConnection } from './harness/steps';

/** A spec up to its pools. Its addresses are those of no other test. */
function opening(name: string, network = ''): string {
  return `apiVersion: slipway/v1
name: ${name}
distribution: k3s
network:
  addresses: 192.0.2.160-192.0.2.169/24
  gateway: 192.0.2.1
${network}`;
}

const ONE_MACHINE = 'controlPlane:\n  count: 1\n';

/** Waits until the Problems panel has one row for each pattern, and no other. */
async function expectProblems(code, ...patterns: RegExp[]): Promise<void> {
  const matches = async () => {
    const rows = await code.editor.problems();
    return rows.map((row) => patterns.find((pattern) => pattern.test(row)) ?? row).sort();
  };
  await expect.poll(matches).toEqual(patterns.toSorted());
}

/** As a colleague would, from another computer. The cluster goes when the test ends. */
async function provisionElsewhere(proxmox, text: string): Promise<void> {
  const specFolder = scratchFolder();
  const session = new Session(
    settingsFrom({
      ...proxmox.env,
      HOME: specFolder,
      SLIPWAY_HOME: specFolder,
      KUBECONFIG: `${specFolder}/config`,
    }),
  );
  const { spec } = parseSpec(text);
  const run = (plan) => runPlan(session, plan, { specFolder, onEvent: () => {} });
  onTestFinished(async () => {
    await run(await planDestroy(session, spec, quietActivity()));
    await session.close();
  });
  await run(await planCluster(session, spec, quietActivity(), specFolder));
}

test('completion knows the schema and Proxmox, and a pool explains itself', async ({
  code,
  proxmox,
}) => {
  const spec = new SpecEditor(code);
  await addConnection(code, proxmox, 'rack');
  const start = opening('offers');
  const workers = 'workers:\n  general:\n    hosts: [pve2, pve4]\n    memory: 8GiB\n';
  const text = `${start}${ONE_MACHINE}${workers}defaults:\n  storage: local-lvm`;
  await code.openFile('offers.slipway.yaml', text);
  await spec.showProblems();
  await expectProblems(code, /no host "pve4"/);
  await spec.goTo('local-lvm');
  await code.page.keyboard.press('ArrowLeft');
  await spec.suggestions('local-zfs');
  await code.screenshot('intellisense');
  await spec.accept('local-zfs');
  await spec.quickFix('pve4', 'Change to "pve3"');
  await spec.lens('Not created on rack').waitFor();

  const hover = await spec.hover('general');
  expect(hover).toMatch(/offers-general-2\s+pve3\s+192.0.2.162\s+\d+\s+new/);
  expect(hover).toMatch(/memory\s+8 GiB\s+workers.general, line 12/);
  expect(hover).toContain('A pool of workers.');
  await code.screenshot('pool hover');
  await code.page.keyboard.press('Escape');
  await code.input.search('@');
  await code.input.row('controlPlane').waitFor();
  await code.page.keyboard.press('Escape');

  await spec.type('k3s-l');
  await spec.accept('k3s-lxc');
  await spec.lens('Not created on rack').waitFor();

  const pool = `${start}controlPlane:\n`;
  const cases: [typed: string, row: string, ...absent: string[]][] = [
    [`${pool}  me`, 'memory'],
    [`${pool}  type: `, 'lxc'],
    [`${pool}  hosts:\n    - `, 'GiB of memory free, 24 CPUs'],
    [`${pool}  count: 1\n  storage: `, 'TiB free per host, zfspool', 'dir'],
    [`${start}proxmox:\n  fileStorage: `, 'nfs, shared', 'lvmthin'],
    [`${start}proxmox:\n  connection: `, 'rack'],
    [`${start}  bridge: `, 'vmbr1'],
    [`${pool}  image:\n    template: `, 'ubuntu-24.04-cloud'],
    [`${pool}  pci:\n    - `, 'Integrated graphics'],
    [`${pool}  machines:\n    - vmid: 8999\n    - vmid: `, '9001', '9000'],
  ];
  for (const [typed, row, ...absent] of cases) {
    await spec.type(typed);
    const rows = (await spec.suggestions(row)).join('\n');
    for (const text of absent) expect(rows).not.toContain(text);
  }

  // Values open by themselves, after a key that is accepted and after one that is typed.
  await spec.type('name: offers\ndistr');
  await spec.accept('distribution');
  await spec.offered('kubeadm');
  await spec.type('name: offers\napiVersion:');
  await code.page.keyboard.type(' ');
  await spec.offered('slipway/v1');
  await spec.type(`${start}vers`);
  await spec.accept('version');
  await spec.offered("Slipway's default");
});

test('live problems land on their lines once, and quick fixes repair them', async ({
  code,
  proxmox,
}) => {
  const spec = new SpecEditor(code);
  const local = proxmox.state.storage('local');
  const allowed = structuredClone(local.content);
  onTestFinished(() => void (local.content = allowed));
  await addConnection(code, proxmox, 'rack');
  await code.openFile(
    'faults.slipway.yaml',
    `${opening('faults', '  brigde: vmbr7\n')}controlPlane: { hosts: [pve1], storage: local-zsf }
workers:
  web: { machines: [{ host: pve2, vmid: 9000, storage: local }] }
`,
  );
  await spec.showProblems();
  await expectProblems(code, /brigde is an unknown key.*\[Ln 7, Col 3\]/);
  await spec.quickFix('brigde', 'Change to "bridge"');
  const faults = [
    /no storage "local-zsf".*\[Ln 8, /,
    /"local" on pve2 cannot hold VM disks.*\[Ln 10, /,
    /VMID 9000 belongs to.*\[Ln 10, /,
  ];
  await expectProblems(
    code,
    /pve1 has no bridge.*\[Ln 7, /,
    /pve2 has no bridge.*\[Ln 7, /,
    ...faults,
  );
  await spec.quickFix('vmbr7', 'Change to "vmbr0"');
  await spec.lens('Plan').click();
  await code.notifications.with('has 3 errors').waitFor();
  await spec.lens('3 errors on rack').waitFor();
  await expectProblems(code, ...faults);
  await code.command('Notifications: Clear All Notifications');

  await spec.quickFix('local-zsf', 'Change to "local-zfs"');
  await spec.quickFix('9000', 'Change to "9001"');
  await spec.quickFix('local }', 'Allow images content on local');
  await code.page.locator('.monaco-dialog-box').waitFor();
  expect(local.content).toEqual(allowed);
  expect(await code.answerDialog('Allow')).toContain(
    'Allow images content on the storage local of rack?',
  );
  await spec.lens('Not created on rack').waitFor();
  expect([...local.content].sort()).toEqual([...allowed, 'images'].sort());
  await expectProblems(code);

  await spec.type(`${opening('faults')}api: { address: 192.0.2.21 }
controlPlane: { hosts: [pve1, pve1, pve1] }
workers:
  large: { hosts: [pve2], memory: 900GiB }
  deep: { hosts: [pve3], disk: 9000GiB }
`);
  await expectProblems(
    code,
    /in use by guest 101 \(nas\).*\[Ln 7, /,
    /Every control plane is on pve1.*\[Ln 8, /,
    /of memory free, and needs 900 GiB.*\[Ln 10, /,
    /the disks of faults-deep-1 need.*\[Ln 11, /,
  );
  await code.screenshot('live problems');
});

test('a missing privilege is marked, and without Proxmox the static checks go on', async ({
  code,
  proxmox,
}) => {
  const spec = new SpecEditor(code);
  const privileges = rolesOf(9).Provisioner.filter((name) => name !== 'Datastore.AllocateSpace');
  await addConnection(code, proxmox, 'rack', proxmox.tokenWith({ privileges }));
  await code.openFile('weak.slipway.yaml', `${opening('weak')}${ONE_MACHINE}  storage: shared\n`);
  await spec.showProblems();
  await expectProblems(code, /lacks Datastore.AllocateSpace on \/storage\/shared.*\[Ln 9, /);

  const effect = { kind: 'status', status: 500, when: 'before' } as const;
  const outage = proxmox.addFault({ path: '/cluster/resources', times: Infinity, effect });
  onTestFinished(() => outage.remove());
  await spec.editUntil('Not checked: rack could not be read');
  await expectProblems(code);
  await code.editor.replaceLine(8, '  count: many');
  await expectProblems(code, /count must be.*\[Ln 8, /);
  expect(await code.notifications.with('500').count()).toBe(0);
  outage.remove();
});

test('the state above a spec follows Proxmox, and generated files follow the spec', async ({
  code,
  proxmox,
}) => {
  const spec = new SpecEditor(code);
  const text = `${opening('state')}${ONE_MACHINE}`;
  await code.openFile('state.slipway.yaml', text);
  await spec.lens('Not connected to Proxmox').waitFor();
  await addConnection(code, proxmox, 'rack');
  await spec.lens('Not created on rack').waitFor();

  await provisionElsewhere(proxmox, text);
  await spec.editUntil('Up to date on rack');
  await spec.lens('Merge Kubeconfig').waitFor();
  await spec.type(`${text}  tags: [new]\nssh:\n  password: { env: NOT_SET }\n`);
  await spec.lens('2 changes on rack').waitFor();

  await spec.lens('Generated Files').click();
  await code.input.pick('state-cp-1');
  await code.editor.tab('config.yaml').waitFor();
  await expect.poll(() => code.editor.text()).toContain('node-ip: 192.0.2.160');
  await code.page.locator('.part.editor .tab', { hasText: 'user-data' }).click();
  await expect.poll(() => code.editor.text()).toContain('hashed_passwd: <secret>');
  await code.screenshot('generated files');
  await spec.type(`${text}ssh:\n  user: captain\n`);
  await expect.poll(() => code.editor.text()).toContain('name: captain');
});

test('in Restricted Mode a spec is checked without Proxmox, and never run', async ({
  openWindow,
  proxmox,
}) => {
  const code = await openWindow({ restricted: true });
  const spec = new SpecEditor(code);
  await addConnection(code, proxmox, 'rack');
  const before = proxmox.requests.length;
  await code.openFile(
    'stranger.slipway.yaml',
    `${opening('stranger')}${ONE_MACHINE}  storage: ceph\n`,
  );
  await spec.lens('Not checked against Proxmox in Restricted Mode').waitFor();
  await spec.type(`${opening('stranger')}  bridge: `);
  expect(await spec.suggestions('vmbr0')).not.toContain('vmbr1');
  await spec.lens(/^\d errors?$/).waitFor();
  await code.setTheme('dark');
  await spec.type(`${opening('stranger')}${ONE_MACHINE}  memory: 8GiB\n`);
  expect(await spec.hover('controlPlane')).toContain('as in a new cluster');
  await code.screenshot('pool hover in the dark');
  await code.editor.pressTitleButton('Provision Cluster');
  expect(await code.notifications.read('untrusted')).toContain('does not act on a spec');
  const asked = proxmox.requests.slice(before).map(({ path }) => path);
  expect(asked.filter((path) => /\/network$|\/content$/.test(path))).toEqual([]);
});

test('a spec and its base are edited as one', async ({ code, proxmox }) => {
  const spec = new SpecEditor(code);
  await addConnection(code, proxmox, 'rack');
  const pools = 'workers:\n  general:\n    count: 2\n    storage: local-zsf\n';
  const base = `${opening('').replace('name: \n', '')}${ONE_MACHINE}${pools}`;
  await writeFile(join(code.folder, 'site.slipway.yaml'), base);
  await code.openFile('staging.slipway.yaml', '');
  await spec.showProblems();
  await spec.type('name: staging\nextends: ');
  await spec.accept('site.slipway.yaml');
  const inBase = [
    /site.slipway.yaml has 1 error.*\[Ln 2, /,
    /no storage "local-zsf".*for staging.*\[Ln 11, /,
  ];
  await expectProblems(code, ...inBase);

  const start = 'name: staging\nextends: site.slipway.yaml\n';
  await spec.type(`${start}ssh:\n  password: `);
  await spec.suggestions('{ sops: PATH, key: KEY }');
  await spec.type(`${start}workers:\n  general:\n    `);
  await code.page.keyboard.type('co');
  await spec.suggestions('2 in site.slipway.yaml');
  await code.screenshot('completion from a base');
  await spec.type(`${start}workers:\n  general:\n    count: 1`);
  expect(await spec.hover('count')).toContain('Replaces 2 from site.slipway.yaml, line 10');
  await code.screenshot('hover over a base');

  await spec.goTo('site.slipway');
  await code.page.keyboard.press('F12');
  await code.editor.tab('site.slipway.yaml').waitFor();
  await spec.lens('A base for other specs').waitFor();
  await expectProblems(code, ...inBase);
  await code.screenshot('problem in a base');
  // The base is not saved.
  await spec.quickFix('local-zsf', 'Change to "local-zfs"');
  await expectProblems(code);
  await code.input.searchAndPick(join(code.folder, 'staging.slipway.yaml'), 'staging.slipway.yaml');
  await spec.lens('Not created on rack').waitFor();
  await spec.lens('Plan').click();
  await code.editor.tab(/staging on rack/).waitFor();

  await writeFile(join(code.folder, 'edge.slipway.yaml'), 'extends: named.slipway.yaml\n');
  await code.openFile('named.slipway.yaml', 'name: named\n');
  await spec.lens(/^A base for other specs$/).waitFor();
  await expectProblems(code);
});
