/** Reads from a running guest and runs programs in it through Proxmox, without its network. */
import { z } from 'zod';
import { isIpv4 } from '../spec/addresses';
import { NotYet, SECOND, waitFor } from '../support/wait';
import type { ProxmoxClient } from './client';
import { hasReason } from './errors';
import { amount, byteText, flag, integer, optionalText, parseReply, text } from './fields';
import { guestPath, type GuestRef } from './guestState';

export interface GuestInterface {
  name: string;
  /** In lower case. Empty if the interface has no MAC. */
  mac: string;
  addresses: { address: string; prefix: number }[];
}

export interface AgentResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

interface AgentOptions {
  /** Standard input, of 64 KiB at most. */
  input?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

const COMMAND_TIMEOUT_MS = 60 * SECOND;

const interfaceRow = z
  .object({
    name: text,
    'hardware-address': optionalText,
    'ip-addresses': z.array(z.object({ 'ip-address': text, prefix: amount })).optional(),
    // Before Proxmox VE 8.4, a container reports only these two fields.
    hwaddr: optionalText,
    inet: optionalText,
  })
  .transform((row): GuestInterface => {
    const [address = '', prefix] = row.inet?.split('/') ?? [];
    const listed = row['ip-addresses'] ?? [{ 'ip-address': address, prefix: Number(prefix) }];
    return {
      name: row.name,
      mac: (row['hardware-address'] ?? row.hwaddr ?? '').toLowerCase(),
      addresses: listed.map((entry) => ({ address: entry['ip-address'], prefix: entry.prefix })),
    };
  });

const agentInterfaces = z.object({ result: z.array(interfaceRow) }).transform((row) => row.result);

const execStatus = z.object({
  exited: flag,
  exitcode: integer.optional(),
  signal: amount,
  'out-data': byteText,
  'err-data': byteText,
});

/** The VM is off, has no agent, or its agent does not respond, as during boot or shutdown. */
export function isAgentDown(error: unknown): boolean {
  const down = /No QEMU guest agent configured|not running|got timeout|unable to connect to VM/;
  return hasReason(error, down) || hasReason(error, /client closed connection/);
}

/** Lists only one address family. Undefined while the guest or its agent is not running. */
export async function listInterfaces(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
  isInFamily: (address: string) => boolean = isIpv4,
): Promise<GuestInterface[] | undefined> {
  const isVm = guest.type === 'qemu';
  const path = `${guestPath(guest)}/${isVm ? 'agent/network-get-interfaces' : 'interfaces'}`;
  const what = `the network interfaces of guest ${guest.vmid}`;
  try {
    const data = await client.get(path, {}, signal);
    const interfaces = isVm
      ? parseReply(agentInterfaces, data, what)
      : parseReply(z.array(interfaceRow).nullish(), data, what);
    return interfaces?.map((one) => {
      return { ...one, addresses: one.addresses.filter(({ address }) => isInFamily(address)) };
    });
  } catch (error) {
    // Proxmox's nsenter command fails if the container stops during the call.
    if (isAgentDown(error) || hasReason(error, /^command 'nsenter/)) return undefined;
    throw error;
  }
}

/** Runs a program as root, with no shell. A missing program exits with 127, as in a shell. */
export async function agentExec(
  client: ProxmoxClient,
  guest: GuestRef,
  command: string[],
  { signal, input, timeoutMs = COMMAND_TIMEOUT_MS }: AgentOptions = {},
): Promise<AgentResult> {
  const path = `${guestPath(guest)}/agent`;
  // Proxmox treats each character as one byte, and fails on any character above 255.
  const bytes = input && Buffer.from(input).toString('latin1');
  let started: unknown;
  try {
    started = await client.post(`${path}/exec`, { command, 'input-data': bytes }, signal);
  } catch (error) {
    if (!hasReason(error, /No such file or directory/)) throw error;
    return { exitCode: 127, stdout: '', stderr: `${command[0]}: command not found` };
  }
  const { pid } = parseReply(z.object({ pid: integer }), started, 'the ID of a process');
  const what = `${command[0]} to finish in guest ${guest.vmid}`;
  const hint = 'Check the load and the logs of the guest.';
  return waitFor({ what, hint, timeoutMs, signal }, async () => {
    const data = await client.get(`${path}/exec-status`, { pid }, signal);
    const status = parseReply(execStatus, data, 'the status of a process');
    if (!status.exited) return new NotYet();
    const exitCode = status.exitcode ?? 128 + status.signal;
    return { exitCode, stdout: status['out-data'], stderr: status['err-data'] };
  });
}

/** The first 16 MiB of a text file. Undefined if there is no such file. */
export async function agentReadFile(
  client: ProxmoxClient,
  guest: GuestRef,
  file: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  try {
    const data = await client.get(`${guestPath(guest)}/agent/file-read`, { file }, signal);
    return parseReply(z.object({ content: byteText }), data, `the file ${file}`).content;
  } catch (error) {
    if (hasReason(error, /No such file or directory|cannot find the (file|path)/)) return undefined;
    throw error;
  }
}
