import { enablingCommand, mayEnableContent } from '../engine/checks/creation';
import type { ProxmoxClient } from '../proxmox/client';
import { listResources } from '../proxmox/cluster';
import { getPermissions } from '../proxmox/permissions';
import type { MissingContent } from '../spec/model';
import { SlipwayError } from '../support/errors';

/** The command to run on a host, or undefined if the Proxmox user can enable the content type. */
export async function commandToEnable(
  client: ProxmoxClient,
  missing: MissingContent,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (mayEnableContent(await getPermissions(client, signal))) return undefined;
  const { storages } = await listResources(client, signal);
  const storage = storages.find(({ name }) => name === missing.storage);
  if (!storage)
    throw new SlipwayError(
      `The Proxmox user or token cannot see a storage named ${missing.storage}.`,
    );
  return enablingCommand(missing, storage.content);
}
