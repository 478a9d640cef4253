import { describe, expect, onTestFinished, test } from 'vitest';
import { describeVerdict, tailCloudInit } from '../../../../src/operations/logs/tail';
import { Transcript } from '../../../../src/machines/access/transcript';
import { verdictOfFiles } from '../../../../src/machines/access/verdict';
import { changePower, destroyGuest } from '../../../../src/proxmox/guests';
import { CancelledError } from '../../../../src/support/errors';
import { runCli } from '../../../support/cli';
import { smallCluster } from '../../../support/world';
import { failureOf } from '../../net/servers';
import { eventually, startGuestWorld } from './guestWorld';

const LOG = '/var/log/cloud-init-output.log';
const RESULT = '/var/lib/cloud/data/result.json';
const STAGE = "Cloud-init v. 25.1.4 running 'modules:final' at Fri, 25 Dec 2026. Up 9 seconds.";
const FAILED = '2026-12-25 - log_util.py[WARNING]: Running module scripts-user (<module>) failed';
const FINISHED = 'Cloud-init v. 25.1.4 finished at Fri, 25 Dec 2026. Up 12 seconds';

function follow(session, guest) {
  const [lines, routes, notes, stop] = [[], [], [], new AbortController()];
  const verdict = tailCloudInit(session, guest, {
    onLine: (line) => lines.push(line),
    onRoute: (note, route) => void (notes.push(note), routes.push(route)),
    signal: stop.signal,
  });
  verdict.catch(() => {});
  onTestFinished(() => stop.abort());
  return { lines, routes, notes, verdict, stop };
}

/** A VM that has just started, whose cloud-init the test plays. */
async function startBoot(config) {
  const world = await startGuestWorld();
  const { ref, inside } = await world.addVm('theirs', config);
  world.proxmox.state.guests.get(ref.vmid).startedAt = Math.floor(Date.now() / 1000);
  inside.files.remove(RESULT);
  inside.files.put(LOG, '');
  function print(...lines) {
    for (const line of lines) {
      inside.files.append(LOG, `${line}\n`);
      inside.system.console.print(`[  OK  ] Noise.\n[    9.1] cloud-init[104]: ${line}\n`);
    }
  }
  return { ...world, ref, inside, print };
}

describe('a first boot', () => {
  test(
    'moves from the console to the agent to SSH, and tells each line once',
    { tags: ['slow'] },
    async () => {
      const { connect, ref, inside, print, proxmox } = await startBoot();
      const { systemd } = inside.system;
      await systemd.stop('ssh.service');
      await systemd.stop('qemu-guest-agent.service');
      print('before');
      const { lines, routes, verdict } = follow(connect(), ref);
      await eventually(() => proxmox.consoles.sessions[0]?.sizes.length).toBe(1);
      print(STAGE, 'same', 'same');
      await eventually(() => lines).toEqual([STAGE, 'same', 'same']);

      await systemd.start('qemu-guest-agent.service');
      await eventually(() => routes.at(-1)).toBe('agent');
      await eventually(() => proxmox.consoles.sessions[0].isOpen).toBe(false);
      print('same', 'naïve\x07 \x1b[31mred');
      await eventually(() => lines.at(-1)).toBe('naïve red');

      await systemd.start('ssh.service');
      await eventually(() => routes.at(-1)).toBe('ssh');
      print('E: Unable to locate package nosuch', FAILED, FINISHED);
      inside.files.put(RESULT, JSON.stringify({ v1: { errors: ["('scripts-user', Error())"] } }));

      const { outcome, summary, cause } = await verdict;
      expect([outcome, summary]).toEqual([
        'failed',
        'cloud-init failed on theirs, in scripts-user.',
      ]);
      expect(cause.slice(-2)).toEqual(['E: Unable to locate package nosuch', FAILED]);
      expect(routes).toEqual(['serial', 'agent', 'ssh']);
      expect(lines.slice(1, -3)).toEqual(['same', 'same', 'before', 'same', 'naïve red']);
    },
  );

  test('is judged from the console alone when nothing else opens', async () => {
    const { connect, ref, print, proxmox } = await startBoot({ agent: '0' });
    const { routes, verdict } = follow(connect(), ref);
    await eventually(() => proxmox.consoles.sessions[0]?.sizes.length).toBe(1);
    print(STAGE, 'the cause', FAILED, FINISHED);
    expect(await verdict).toMatchObject({ outcome: 'failed', cause: ['the cause', FAILED] });
    expect(routes).toEqual(['serial']);
    expect(proxmox.consoles.sessions[0].input).toHaveLength(0);
  });

  test('is followed across a reboot', { tags: ['e2e'] }, async () => {
    const { connect, ref, inside, print } = await startBoot();
    const session = connect();
    print('first boot');
    const { lines, verdict } = follow(session, ref);
    await eventually(() => lines).toEqual(['first boot']);
    await changePower(session.client, ref, 'reboot');
    expect((await verdict).outcome).toBe('done');
    const logged = inside.files.readText(LOG).split('\n').filter(Boolean);
    expect(lines.toSorted()).toEqual(logged.toSorted());
  });

  test(
    'leaves out the boots before the one that the console has shown, and says so',
    { tags: ['e2e'] },
    async () => {
      const { connect, ref, inside, print, proxmox } = await startBoot();
      const bootAt = (time) => `Cloud-init v. 25.1.4 running 'init-local' at ${time}.`;
      await inside.system.systemd.stop('qemu-guest-agent.service');
      print(bootAt('9:00'), 'old', 'same', FINISHED, bootAt('10:00'));
      const { lines, notes } = follow(connect(), ref);
      await eventually(() => proxmox.consoles.sessions[0]?.sizes.length).toBe(1);
      print(STAGE, 'same');
      await eventually(() => lines).toEqual([STAGE, 'same']);
      await inside.system.systemd.start('qemu-guest-agent.service');
      await eventually(() => lines).toContain(bootAt('10:00'));
      expect(lines).toEqual([STAGE, 'same', bootAt('10:00')]);
      expect(notes.join()).toContain('4 lines from earlier boots');
    },
  );

  test(
    'is read from where it was left, with no privilege to run programs',
    { tags: ['e2e'] },
    async () => {
      const { connect, ref, inside, print, proxmox } = await startBoot();
      await inside.system.systemd.stop('ssh.service');
      const token = proxmox.tokenWith({ privileges: ['VM.Audit', 'VM.GuestAgent.FileRead'] });
      inside.files.append(LOG, Buffer.from([0xff, 0x0a]));
      print('é');
      inside.files.append(LOG, 'hal');
      const { lines } = follow(connect({ PROXMOX_VE_API_TOKEN: token }), ref);
      await eventually(() => lines.at(-1)).toBe('é');
      const reads = () => proxmox.requests.filter(({ params }) => params.file === LOG);
      await eventually(() => reads().at(-1).params.offset).toBe('5');
      print('f');
      await eventually(() => lines.slice(1)).toEqual(['é', 'half']);
      expect(proxmox.requests.filter(({ path }) => path.endsWith('/exec'))).toEqual([]);
    },
  );

  test('ends when it is cancelled, or its guest is deleted', { tags: ['e2e'] }, async () => {
    const { connect, ref, print } = await startBoot();
    const session = connect();
    print('one');
    const [cancelled, orphaned] = [follow(session, ref), follow(session, ref)];
    await eventually(() => [...cancelled.lines, ...orphaned.lines]).toEqual(['one', 'one']);
    cancelled.stop.abort();
    await expect(cancelled.verdict).rejects.toThrow(CancelledError);
    await changePower(session.client, ref, 'stop');
    await destroyGuest(session.client, ref);
    await expect(orphaned.verdict).rejects.toThrow(
      'cannot see a guest with the VMID or name "200"',
    );
  });
});

describe('a guest that is up', () => {
  test('of ours gives its verdict although cloud-init is disabled', { tags: ['e2e'] }, async () => {
    const { env, apply, backend } = await startGuestWorld();
    const cloudInit = { runcmd: [['cat', '/nosuch']] };
    await apply(smallCluster({ workers: undefined, defaults: { cloudInit } }));
    expect(backend.guest('homelab-cp-1').files.exists('/etc/cloud/cloud-init.disabled')).toBe(true);

    const { status, stdout, stderr } = await runCli(['logs', 'homelab-cp-1'], env);
    expect(status).toBe(1);
    expect(stdout).toMatch(/Cloud-init v\. \S+ finished at .*\n$/);
    expect(stderr).toMatch(/failed on homelab-cp-1, in scripts-user[^]*\| cat: \/nosuch: No such/);
  });

  test('shows the preparation of our container, and no cloud-init in another', async () => {
    const { connect, ref, apply } = await startGuestWorld();
    await apply(smallCluster({ workers: undefined, defaults: { type: 'lxc' } }));
    const ours = follow(connect(), ref('homelab-cp-1'));
    expect(describeVerdict(await ours.verdict)).toEqual([
      'The setup script finished on homelab-cp-1.',
    ]);
    expect(ours.lines.join('\n')).toContain('Reading package lists');

    const theirs = follow(connect(), ref('pihole'));
    expect((await theirs.verdict).outcome).toBe('absent');
    expect(theirs.routes.at(-1)).toBe('host');
  });

  test('is read with no more than the privilege to read files', { tags: ['e2e'] }, async () => {
    const { env, proxmox } = await startGuestWorld();
    const token = proxmox.tokenWith({ privileges: ['VM.Audit', 'VM.GuestAgent.FileRead'] });
    const result = await runCli(['logs', '101', '--json'], { ...env, PROXMOX_VE_API_TOKEN: token });
    expect(result.status).toBe(0);
    expect(result.json()).toMatchObject({ vmid: 101, outcome: 'done', routes: ['agent'] });
    expect(result.json().lines.at(-1)).toContain('finished at');
  });

  test('without any route gives the reason for each', async () => {
    const { connect, addVm } = await startGuestWorld();
    const { ref } = await addVm('theirs', { agent: '0', serial0: null });
    const { evidence } = await failureOf(follow(connect(), ref).verdict);
    expect(evidence).toMatch(/SSH: .*host key is not in[^]*agent: .*not enabled[^]*no serial port/);
  });
});

test('a half-written line waits, and a line that redraws itself is told as it ended', () => {
  const lines = [];
  const transcript = new Transcript((line) => lines.push(line));
  transcript.addFileText('10%\r90%\rdone\r\n\nhal', false);
  expect(transcript.linesRead).toBe(2);
  transcript.addFileText('half', true);
  expect(lines).toEqual(['done', 'half']);
});

test("warnings are no failure, and an earlier boot's failure is not this one's cause", () => {
  const status = JSON.stringify({
    v1: { stage: null, init: { errors: [], recoverable_errors: { WARNING: ['odd', 'odd'] } } },
  });
  const passed = verdictOfFiles('vm', { result: '{"v1":{"errors":[]}}', status }, [FAILED]);
  expect(passed).toMatchObject({ outcome: 'warnings', problems: ['odd'], cause: [] });

  const log = ['old', FAILED, "Cloud-init v. 25.1.4 running 'init-local'", STAGE, 'new', FAILED];
  const failed = verdictOfFiles('vm', { result: '{"v1":{"errors":["x"]}}', status: '{' }, log);
  expect(failed.cause).toEqual(['new', FAILED]);
});
