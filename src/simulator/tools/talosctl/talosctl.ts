/** A stand-in for talosctl. It fails on any command line that it does not simulate. */
import { readFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { readMachineConfig } from '../../guests/scripted/talos/config';
import { talosPatches } from '../../imageFactory';
import type { Invocation, StandIn } from '../standIn';
import { generateConfig, generateSecrets } from './generate';
import { callNode } from './remote';

/** Each minor version has its own launcher, in a folder named after the version. */
export const talosctlFolders = Object.keys(talosPatches);

async function validate({ args, cwd }: Invocation): Promise<string> {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    args,
    options: { mode: text, config: text, strict: { type: 'boolean' } },
  });
  if (values.mode !== 'cloud' || !values.config) throw new Error('give --mode=cloud and --config');
  readMachineConfig(await readFile(resolve(cwd, values.config), 'utf8'));
  return `${values.config} is valid for cloud mode\n`;
}

export const talosctl: StandIn = async (invocation) => {
  const { args, folder } = invocation;
  const minor = basename(folder);
  const after = (count: number): Invocation => ({ ...invocation, args: args.slice(count) });
  if (args.join(' ') === 'version --client --short') {
    return `Client:\nTalos ${minor}.${talosPatches[minor]}\n`;
  }
  if (args[0] === 'gen' && args[1] === 'secrets') return generateSecrets(after(2), minor);
  if (args[0] === 'gen' && args[1] === 'config') return generateConfig(after(2), minor);
  if (args[0] === 'validate') return validate(after(1));
  return callNode(invocation);
};
