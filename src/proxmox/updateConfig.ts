import type { Params, ProxmoxClient } from './client';
import { LostReplyError } from './errors';
import { wordList } from './fields';
import { getConfig, guestPath, type GuestConfig, type GuestRef } from './guestState';
import type { TaskOptions } from './tasks';
import { runWrite, type Write } from './write';

/** Proxmox reorders tags and properties, and adds properties of its own. */
function showsSetting(config: GuestConfig, key: string, value: Params[string]): boolean {
  if (value === undefined || key === 'digest') return true;
  const wanted = String(typeof value === 'boolean' ? Number(value) : value).trimEnd();
  const stored = config[key]?.trimEnd() ?? '';
  if (key === 'delete') return wordList.parse(wanted).every((name) => !(name in config));
  if (key === 'description') return stored === wanted;
  if (key !== 'tags') return wanted.split(',').every((part) => stored.split(',').includes(part));
  const sorted = (tags: string): string => wordList.parse(tags.toLowerCase()).sort().join();
  return sorted(stored) === sorted(wanted);
}

/** Pass the `digest` that was read, so that Proxmox refuses the change after a concurrent edit. */
export async function updateConfig(
  client: ProxmoxClient,
  guest: GuestRef,
  params: Params,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const path = `${guestPath(guest)}/config`;
  const read = (): Promise<GuestConfig> => getConfig(client, guest, signal);
  const digestBefore = params.digest ?? (await read()).digest;
  const isVm = guest.type === 'qemu';

  const write: Write = {
    // POST runs as a task, so hot-plugging and new disks may be slow. Containers have only PUT.
    send: () => (isVm ? client.post(path, params, signal) : client.put(path, params, signal)),
    trace: isVm ? { host: guest.host, types: ['qmconfig'], id: String(guest.vmid) } : undefined,
    async tookEffect(task) {
      const config = await read();
      if (task && config.digest !== digestBefore) return true;
      return Object.entries(params).every(([key, value]) => showsSetting(config, key, value));
    },
    // Without a task to look for, only an unchanged config proves that a lost write did not run.
    mayRepeat: async (failure) =>
      isVm || !(failure instanceof LostReplyError) || (await read()).digest === digestBefore,
  };
  await runWrite(client, write, options);
}
