/** Reads the facts about each host that are needed to place new machines. */
import type { Session } from '../../machines/access/session';
import { inspectHostKernel, type HostKernelState } from '../../machines/container/hostKernel';
import type { ProxmoxClient } from '../../proxmox/client';
import { faultOf } from '../../proxmox/faults';
import { getArchitecture } from '../../proxmox/hostInfo';
import { listBridges } from '../../proxmox/network';
import type { Architecture } from '../../spec/model';
import { quietActivity } from '../../support/activity';
import { describeInLine, throwIfCancelled } from '../../support/errors';
import { GuestLinks, withLinks } from '../connections/guestLinks';

/** What SSH to a host showed, or why it did not work. */
export type HostSsh = { kernel: HostKernelState } | { fault: string };

export interface HostFacts {
  bridges: string[];
  /** Absent when the Proxmox user may not read it. */
  architecture?: Architecture;
  /** Only for a host that may get a container. */
  ssh?: HostSsh;
  /** Why the host could not be read. Nothing is placed on it. */
  fault?: string;
}

export async function probeHostSsh(
  session: Session,
  host: string,
  cluster: string,
  signal: AbortSignal | undefined,
): Promise<HostSsh> {
  const inspect = (links: GuestLinks): Promise<HostKernelState> =>
    inspectHostKernel(links.hostShell(host, quietActivity(signal)), cluster);
  try {
    return { kernel: await withLinks(session, inspect) };
  } catch (error) {
    throwIfCancelled(signal);
    return { fault: describeInLine(error) };
  }
}

export async function observeHosts(
  client: ProxmoxClient,
  hosts: string[],
  probeSsh: (host: string) => Promise<HostSsh> | undefined,
  signal: AbortSignal | undefined,
): Promise<Map<string, HostFacts>> {
  const facts = hosts.map(async (host): Promise<[string, HostFacts]> => {
    try {
      const [bridges, architecture, ssh] = await Promise.all([
        listBridges(client, host, signal),
        getArchitecture(client, host, signal),
        probeSsh(host),
      ]);
      return [host, { bridges, architecture, ssh }];
    } catch (error) {
      return [host, { bridges: [], fault: faultOf(error) }];
    }
  });
  return new Map(await Promise.all(facts));
}
