import { z } from 'zod';
import type { Params, ProxmoxClient } from './client';
import { finishCreating } from './createdGuest';
import { hasDescription } from './createVm';
import { parseReply, text } from './fields';
import { apiPath } from './request';
import { hasVolume } from './storage';
import type { TaskOptions } from './tasks';
import { runWrite, type Write } from './write';

/** The file names in the host's index of container templates, oldest release first. */
export async function listContainerTemplates(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const data = await client.get(apiPath`/nodes/${host}/aplinfo`, {}, signal);
  return parseReply(
    z.array(z.object({ template: text })),
    data,
    `the templates that ${host} offers`,
  )
    .map(({ template }) => template)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

/** Proxmox checks the download against its signed index. Returns the volume ID. */
export async function downloadContainerTemplate(
  client: ProxmoxClient,
  { host, storage, template }: { host: string; storage: string; template: string },
  options: TaskOptions = {},
): Promise<string> {
  const volid = `${storage}:vztmpl/${template}`;
  const write: Write = {
    send: () => client.post(apiPath`/nodes/${host}/aplinfo`, { storage, template }, options.signal),
    trace: { host, types: ['download'], id: template, ambiguous: true },
    tookEffect: () => hasVolume(client, host, volid, options.signal),
  };
  await runWrite(client, write, options);
  return volid;
}

/** Like `createVm`. Without `force`, Proxmox never replaces an existing container. */
export function createContainer(
  client: ProxmoxClient,
  host: string,
  vmid: number,
  params: Params,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const guest = { host, vmid, type: 'lxc' } as const;
  const write: Write = {
    send: () => client.post(apiPath`/nodes/${host}/lxc`, { ...params, vmid }, signal),
    trace: { host, types: ['vzcreate'], id: String(vmid) },
    tookEffect: () => hasDescription(client, guest, String(params.description), signal),
    finish: (failure) => finishCreating(client, guest, params, failure, signal),
  };
  return runWrite(client, write, options);
}
