import { isIPv6 } from 'node:net';
import type { PveVersion } from '../../access/roles';
import type { ExecResult, GuestAgent } from '../../guests/backend';
import { messageOf } from '../../model/apiError';
import { isRunning, labelOf } from '../../model/guest';
import { MiB } from '../../model/values';
import { hasAgent } from '../guestViews';
import { guestOf, type Call, type Route } from '../route';

type Command = (agent: GuestAgent, call: Call) => unknown;

const readLimitBytes = 16 * MiB;

async function agentOf(call: Call): Promise<GuestAgent> {
  const guest = guestOf(call, 'qemu');
  if (!hasAgent(guest)) throw new Error('No QEMU guest agent configured');
  if (!isRunning(guest)) throw new Error(`${labelOf(guest)} is not running`);
  const agent = await call.hypervisor.agent(guest);
  if (agent) return agent;
  // The ping still succeeds if the agent comes up while Proxmox waits for it.
  await call.clock.wait('agentPing');
  const lateAgent = isRunning(guest) && (await call.hypervisor.agent(guest));
  if (lateAgent) return lateAgent;
  throw new Error('QEMU guest agent is not running');
}

/** Proxmox puts the raw bytes into its JSON, so UTF-8 arrives as Latin-1. */
function asReplyText(bytes: Buffer): string {
  return bytes.toString('latin1');
}

const interfaces: Command = async (agent) => ({
  result: (await agent.interfaces()).map(({ name, mac, addresses }) => ({
    name,
    'hardware-address': mac.toLowerCase(),
    'ip-addresses': addresses.map(({ address, prefix }) => ({
      'ip-address': address,
      'ip-address-type': isIPv6(address) ? 'ipv6' : 'ipv4',
      prefix,
    })),
  })),
});

function missingFile(path: string, mode: 'r' | 'wb'): Error {
  return new Error(
    `Agent error: failed to open file '${path}' (mode: '${mode}'): No such file or directory`,
  );
}

const readFile: Command = async (agent, { params }) => {
  const file = await agent.readFile(params.text('file'));
  if (!file) throw missingFile(params.text('file'), 'r');
  const start = params.number('offset', 0);
  const end = start + params.number('count', readLimitBytes);
  const bytes = file.subarray(start, end);
  return {
    content: params.optional('decode') === '0' ? bytes.toString('base64') : asReplyText(bytes),
    'bytes-read': bytes.length,
    truncated: end < file.length ? 1 : undefined,
  };
};

const writeFile: Command = async (agent, { params }) => {
  const path = params.text('file');
  const content = Buffer.from(
    params.text('content'),
    params.optional('encode') === '0' ? 'base64' : 'utf8',
  );
  const { exitCode } = await agent.exec(['tee', path], content);
  if (exitCode !== 0) throw missingFile(path, 'wb');
};

/** Tracks each command that was started in a guest, until its result has been read once. */
class Processes {
  private readonly results = new Map<string, ExecResult | undefined>();
  private lastPid = 1000;

  readonly start: Command = (agent, { params }) => {
    const input = params.optional('input-data');
    // Proxmox passes the decoded text to Perl's encode_base64, which treats characters as bytes.
    if (input && /[\u0100-\uffff]/.test(input))
      throw new Error('Wide character in subroutine entry');
    const pid = (this.lastPid += 1);
    const key = `${params.text('vmid')}/${pid}`;
    const running = agent.exec(
      params.array('command'),
      input ? Buffer.from(input, 'latin1') : undefined,
    );
    this.results.set(key, undefined);
    void running
      .catch((error) => ({
        exitCode: 1,
        stdout: Buffer.alloc(0),
        stderr: Buffer.from(messageOf(error)),
      }))
      .then((result) => this.results.set(key, result));
    return { pid };
  };

  readonly status: Command = (_, { params }) => {
    const key = `${params.text('vmid')}/${params.text('pid')}`;
    if (!this.results.has(key)) throw new Error("Agent error: Invalid parameter 'pid'");
    const result = this.results.get(key);
    if (!result) return { exited: 0 };
    this.results.delete(key);
    return {
      exited: 1,
      exitcode: result.exitCode,
      'out-data': asReplyText(result.stdout) || undefined,
      'err-data': asReplyText(result.stderr) || undefined,
    };
  };
}

export function agentRoutes(pve: PveVersion): Route[] {
  const processes = new Processes();
  const route = (method: Route['method'], name: string, area: string, command: Command): Route => {
    const privileges = [...new Set([area, 'Unrestricted'])].map((one) => `VM.GuestAgent.${one}`);
    return {
      method,
      path: `/nodes/{node}/qemu/{vmid}/agent/${name}`,
      needs: ['/vms/{vmid}', ...(pve === 8 ? ['VM.Monitor'] : privileges)],
      handle: async (call) => command(await agentOf(call), call),
    };
  };
  return [
    route('POST', 'ping', 'Audit', () => ({ result: {} })),
    route('GET', 'network-get-interfaces', 'Audit', interfaces),
    route('POST', 'exec', 'Unrestricted', processes.start),
    route('GET', 'exec-status', 'Unrestricted', processes.status),
    route('GET', 'file-read', 'FileRead', readFile),
    route('POST', 'file-write', 'FileWrite', writeFile),
  ];
}
