/** The commands that call a machine. */
import { readFile, writeFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import type { Invocation } from '../standIn';
import { talosClient, type TalosCall } from './client';

interface Request {
  call: TalosCall;
  node: string;
  /** The argument after the command's name. */
  operand: string;
  flags: Partial<Record<string, string | boolean>>;
  invocation: Invocation;
}

const pollIntervalMs = 100;

/** Waits for the reboot, as talosctl does. */
async function upgrade({ call, flags, invocation }: Request): Promise<string> {
  const hasDrainFlag = basename(invocation.folder) !== 'v1.12';
  if (flags.drain !== (hasDrainFlag ? 'false' : undefined))
    throw new Error(hasDrainFlag ? 'draining is not simulated' : 'unknown flag: --drain');
  const before = await call('boot-id');
  await call('upgrade', String(flags.image));
  while ((await call('boot-id').catch(() => before)) === before) await setTimeout(pollIntervalMs);
  return '';
}

async function applyConfig({ call, flags, invocation }: Request): Promise<string> {
  const config = await readFile(resolve(invocation.cwd, String(flags.file)), 'utf8');
  if (flags.mode === 'no-reboot')
    return call(flags['dry-run'] ? 'apply-dry-run' : 'apply-now', config);
  if (flags.mode === 'staged' && !flags['dry-run']) return call('apply-staged', config);
  throw new Error('only --mode=no-reboot, and --mode=staged without --dry-run, are simulated');
}

/** `get` supports only one resource of each type, in one output format. */
function getting(
  id: string,
  output: string,
  command: string,
): (request: Request) => Promise<string> {
  return async ({ call, operand, flags }) => {
    if (operand !== id || flags.output !== output)
      throw new Error(`only "${id}" with --output=${output} is simulated`);
    return call(command);
  };
}

const commands: Record<string, (request: Request) => Promise<string>> = {
  version: async ({ call, node }) =>
    `Server:\n\tNODE:        ${node}\n\tTag:         ${await call('version')}\n`,
  async 'get machineconfig'({ call, node, operand, flags }) {
    if (operand === 'v1alpha1' && flags.output === 'jsonpath={.spec}')
      return call('get-machineconfig');
    if (operand !== 'v1alpha1' || flags.output !== 'yaml')
      throw new Error('only v1alpha1 with --output=yaml is simulated');
    return stringify({ node, metadata: { id: operand }, spec: await call('machine-config') });
  },
  async bootstrap({ call, flags, invocation }) {
    const file = flags['recover-from'];
    return call(
      'bootstrap',
      file ? await readFile(resolve(invocation.cwd, String(file)), 'base64') : '',
    );
  },
  async reset({ call, flags }) {
    const wipesData = /^EPHEMERAL(,ETCD)?$/.test(String(flags['system-labels-to-wipe']));
    if (!wipesData || flags.graceful !== 'false' || flags.wait !== 'false')
      throw new Error(
        'only wiping EPHEMERAL, with --graceful=false and --wait=false, is simulated',
      );
    return call('reset');
  },
  'kubeconfig -': ({ call }) => call('kubeconfig'),
  dmesg: async ({ call, node }) => (await call('dmesg')).replace(/^(?=.)/gm, `${node}: `),
  async 'etcd snapshot'({ call, operand, invocation }) {
    await writeFile(resolve(invocation.cwd, operand), await call('snapshot'), 'base64');
    return 'etcd snapshot saved\n';
  },
  'etcd members': async ({ call, node }) =>
    `NODE   ID   HOSTNAME\n${(await call('members')).replace(/^(?=.)/gm, `${node}   `)}`,
  'etcd leave': ({ call }) => call('leave'),
  'etcd remove-member': ({ call, operand }) => call('remove-member', operand),
  'apply-config': applyConfig,
  'get services': getting('kubelet', 'jsonpath={.spec.healthy}', 'get-kubelet-health'),
  'get staticpods': getting('', 'yaml', 'get-staticpods'),
  async shutdown({ call, flags }) {
    if (flags.wait !== 'false') throw new Error('only --wait=false is simulated');
    return call('shutdown', flags.force ? 'force' : '');
  },
  upgrade,
  async 'upgrade-k8s'({ call, flags, node }) {
    if (flags.endpoint !== `${node}:6443`) throw new Error("give this machine's API as --endpoint");
    return call('upgrade-k8s', String(flags.to));
  },
};

const valueFlags = `talosconfig endpoints nodes output mode file image drain to endpoint wait
  recover-from graceful system-labels-to-wipe`.split(/\s+/);

export async function callNode(invocation: Invocation): Promise<string> {
  const options = Object.fromEntries(valueFlags.map((name) => [name, { type: 'string' } as const]));
  const { positionals, values } = parseArgs({
    args: invocation.args,
    allowPositionals: true,
    options: {
      ...options,
      short: { type: 'boolean' },
      force: { type: 'boolean' },
      'dry-run': { type: 'boolean' },
    },
  });
  const flags: Request['flags'] = values;
  const name = positionals.slice(0, 2).join(' ');
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (!command) throw new Error(`"talosctl ${name}" is not simulated`);
  const { talosconfig, endpoints, nodes: node } = flags;
  if (typeof talosconfig !== 'string' || typeof node !== 'string' || endpoints !== node) {
    throw new Error('give --talosconfig, and one machine as both --endpoints and --nodes');
  }
  const call = await talosClient(invocation, talosconfig, node);
  return command({ call, node, operand: positionals[2] ?? '', flags, invocation });
}
