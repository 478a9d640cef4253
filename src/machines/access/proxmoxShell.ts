/** Root shells that need neither a key nor a network in the guest. */
import { text as readText } from 'node:stream/consumers';
import { agentExec, agentReadFile } from '../../proxmox/agent';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { configFileOf } from '../container/config';
import type { OwnedGuest } from '../owned';
import type { MachineRecord } from '../record';
import { Shell, type Transport } from '../shell';

export const HOST_KEY_FILE = '/etc/ssh/ssh_host_ed25519_key.pub';

/** Reads files without running a program, so that a plan sends Proxmox no write. */
export class AgentShell extends Shell {
  private readonly read: (path: string) => Promise<string | undefined>;

  constructor(client: ProxmoxClient, { ref, record }: OwnedGuest, activity: Activity) {
    const exec: Transport['exec'] = async (command, { input, ...options }) =>
      agentExec(client, ref, ['sh', '-c', command], {
        ...options,
        input: typeof input === 'object' ? await readText(input) : input,
      });
    super(record.name, { user: 'root', exec }, activity);
    this.read = (path) => agentReadFile(client, ref, path, activity.signal);
  }

  override async readFile(path: string): Promise<string> {
    const text = await this.read(path);
    if (text === undefined) throw new SlipwayError(`${this.machine} has no file ${path}.`);
    return text;
  }

  override async exists(path: string): Promise<boolean> {
    return (await this.read(path)) !== undefined;
  }
}

function pctExec(host: Shell, vmid: number, name: string, activity: Activity): Shell {
  const exec: Transport['exec'] = (command, { input, timeoutMs }) => {
    // The pipe belongs to the host's root, so an unprivileged container cannot open /dev/stdin.
    const line = input === undefined ? command : `cat | ${command}`;
    return host.attempt(['pct', 'exec', String(vmid), '--', 'sh', '-c', line], {
      input,
      timeoutMs,
    });
  };
  return new Shell(name, { user: 'root', exec }, activity);
}

/** `pct exec` in a container whose host key may not be recorded. Its MAC identifies it. */
export async function enterContainer(
  host: Shell,
  { vmid, name, mac }: Pick<MachineRecord, 'vmid' | 'name' | 'mac'>,
  activity: Activity,
): Promise<Shell> {
  const config = await host.readFile(configFileOf(vmid));
  if (mac && config.toUpperCase().includes(mac)) return pctExec(host, vmid, name, activity);
  throw new SlipwayError(
    `The container ${vmid} on ${host.machine} does not have the MAC address of ${name}, so Slipway left it alone.`,
    { code: 'host-ssh', hint: 'Check that SLIPWAY_HOST_ADDRESSES names the right hosts.' },
  );
}

/** `pct exec`, given a shell on the container's host. */
export async function containerShell(
  host: Shell,
  { ref, record }: OwnedGuest,
  activity: Activity,
): Promise<Shell> {
  const shell = pctExec(host, ref.vmid, record.name, activity);
  // The SSH address and the API may point to different Proxmox installations.
  if (record.ssh && (await shell.readFile(HOST_KEY_FILE)).startsWith(record.ssh.hostKey))
    return shell;
  throw new SlipwayError(
    `The container ${ref.vmid} on ${host.machine} does not have the SSH host key of ${record.name}, so Slipway left it alone.`,
    { code: 'host-ssh', hint: 'Check that SLIPWAY_HOST_ADDRESSES names the right hosts.' },
  );
}
