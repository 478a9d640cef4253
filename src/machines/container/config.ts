/** Container setup for which Proxmox has no API. Each function takes a shell on the host. */
import { createHash } from 'node:crypto';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { readRecord } from '../record';
import { SlipwayError } from '../../support/errors';
import type { Shell } from '../shell';

const RAW_KEYS = [
  'lxc.apparmor.profile: unconfined',
  'lxc.cgroup2.devices.allow: a',
  'lxc.cap.drop:',
  'lxc.mount.auto: proc:rw sys:rw',
];

function normalized(line: string): string {
  return line.replace(/\s*[:=]\s*/, ': ').trim();
}

/** Slipway's raw `lxc.*` keys that are missing from these settings. */
export function missingRawKeys(settings = ''): string[] {
  const present = settings.split('\n').map(normalized);
  return RAW_KEYS.filter((line) => !present.includes(line));
}

/** The current settings end where the first snapshot begins. */
function splitSections(text: string): [current: string, sections: string] {
  const start = text.search(/^\[/m);
  return start < 0 ? [text, ''] : [text.slice(0, start), `\n${text.slice(start)}`];
}

export function withRawKeys(text: string): string {
  const [current, sections] = splitSections(text);
  const missing = missingRawKeys(current);
  if (missing.length === 0) return text;
  return `${[current.trimEnd(), ...missing].join('\n')}\n${sections}`;
}

/** `added` comes from the guest's editable notes, so this removes only Slipway's own keys. */
export function withoutRawKeys(text: string, added: string[]): string {
  const [current, sections] = splitSections(text);
  const going = RAW_KEYS.filter((line) => added.includes(line));
  const lines = current.trimEnd().split('\n');
  const kept = lines.filter((line) => !going.includes(normalized(line)));
  return kept.length === lines.length ? text : `${kept.join('\n')}\n${sections}`;
}

export function configFileOf(vmid: number): string {
  return `/etc/pve/lxc/${vmid}.conf`;
}

/** The file keeps the description as comment lines, percent-encoded. */
function descriptionIn(text: string): string {
  const comments = text.split(/^\[/m)[0]?.match(/(?<=^#).*/gm) ?? [];
  return comments
    .join('\n')
    .replace(/%([0-9A-F]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}

export function addRawKeys(host: Shell, vmid: number, activity: Activity): Promise<void> {
  return editConfigFile(host, vmid, withRawKeys, activity);
}

export function removeRawKeys(
  host: Shell,
  vmid: number,
  added: string[],
  activity: Activity,
): Promise<void> {
  return editConfigFile(host, vmid, (text) => withoutRawKeys(text, added), activity);
}

/** Like `editOwned`, this starts over if another step or client wrote in between. */
function editConfigFile(
  host: Shell,
  vmid: number,
  edit: (text: string) => string,
  activity: Activity,
): Promise<void> {
  const wait = {
    what: `other clients to stop changing the container ${vmid} on ${host.machine}`,
    timeoutMs: MINUTE,
    hint: 'Check its task history in Proxmox, then apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    const before = await readOwnedFile(host, vmid);
    const after = edit(before);
    if (after === before) return;
    return replaceFile(host, vmid, before, after).catch(async (error: unknown) => {
      if ((await readOwnedFile(host, vmid)) === before) throw error;
      return new NotYet();
    });
  });
}

async function readOwnedFile(host: Shell, vmid: number): Promise<string> {
  const file = configFileOf(vmid);
  const text = await host.readFile(file);
  // The SSH address and the API may point to different Proxmox installations.
  if (readRecord(vmid, descriptionIn(text)).kind !== 'ours') {
    throw new SlipwayError(
      `${file} on ${host.machine} does not belong to a container that Slipway manages, so Slipway left it alone.`,
      {
        code: 'host-ssh',
        hint: 'Check that SLIPWAY_HOST_ADDRESSES names the right hosts.',
      },
    );
  }
  return text;
}

/** Writes under Proxmox's own lock, and only if the file has not changed since it was read. */
async function replaceFile(
  host: Shell,
  vmid: number,
  before: string,
  after: string,
): Promise<void> {
  const file = configFileOf(vmid);
  const digest = createHash('sha1').update(before).digest('hex');
  const draft = `${file}.tmp.slipway`;
  const replace = `test "$(sha1sum < ${file})" = '${digest}  -' && cat > ${draft} && mv ${draft} ${file}`;
  await host.run(
    ['flock', '-w', '10', `/run/lock/lxc/pve-config-${vmid}.lock`, 'sh', '-c', replace],
    {
      input: after,
      hint: `Something else may be changing the container ${vmid}. Apply again.`,
    },
  );
}

/** Proxmox generates a container's host key, so Slipway reads the key through the host. */
export function readHostKey(host: Shell, vmid: number, activity: Activity): Promise<string> {
  const wait = {
    what: `the container ${vmid} to have an SSH host key`,
    code: 'no-answer' as const,
    timeoutMs: 2 * MINUTE,
    hint: `Check its console on ${host.machine}, then apply again.`,
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    const result = await host.attempt([
      'pct',
      'exec',
      String(vmid),
      '--',
      'cat',
      '/etc/ssh/ssh_host_ed25519_key.pub',
    ]);
    return /^ssh-ed25519 [A-Za-z0-9+/=]+/.exec(result.stdout)?.[0] ?? new NotYet(result.stderr);
  });
}
