// Code that is shared by config changes of VMs and of containers.
import { badParameters } from '../model/apiError';
import type { Config, Guest } from '../model/guest';
import type { Task } from '../model/tasks';
import { splitList } from '../model/values';
import type { Call } from './route';

export interface Change {
  settings: Config;
  deleted: string[];
  reverted: string[];
}

/** `ownParameters` are the call's parameters that are not config keys. */
export function readChange({ params }: Call, ownParameters: string[] = []): Change {
  const settings = params.except('node', 'vmid', 'digest', 'delete', 'revert', ...ownParameters);
  const deleted = splitList(params.optional('delete'));
  const reverted = splitList(params.optional('revert'));
  if (Object.keys(settings).length + deleted.length + reverted.length === 0) {
    throw new Error('no options specified');
  }
  const both = deleted.find((key) => key in settings);
  if (both) {
    throw badParameters({
      delete: `you can't use '-${both}' and -delete ${both}' at the same time`,
    });
  }
  return { settings, deleted, reverted };
}

export async function deleteKey(call: Call, guest: Guest, key: string, task?: Task): Promise<void> {
  const value = guest.config[key];
  if (value === undefined) task?.log(`cannot delete '${key}' - not set in current configuration!`);
  // Removing an `unusedN` key deletes the volume's data.
  if (value && key.startsWith('unused')) {
    await call.datacenter.storageOf(guest.host, value).free(guest.host, value, task);
  }
  guest.pending[key] = null;
}
