import { enablingCommand, mayEnableContent } from '../engine/checks/creation';
import type { ProxmoxClient } from '../proxmox/client';
import { listResources } from '../proxmox/cluster';
import { getPermissions } from '../proxmox/permissions';
import type { MissingContent } from '../spec/model';
import { SlipwayError } from '../support/errors';

/** Undefined when this login may allow the content itself. Otherwise, the command for a host. */
export async function commandToEnable(
  client: ProxmoxClient,
  missing: MissingContent,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (mayEnableContent(await getPermissions(client, signal))) return undefined;
  const { storages } = await listResources(client, signal);
  const storage = storages.find(({ name }) => name === missing.storage);
  if (!storage)
    throw new SlipwayError(`There is no storage ${missing.storage} that this login can see.`);
  return enablingCommand(missing, storage.content);
}
