/** Finds an address at which a cluster's API responds with a certificate that is accepted. */
import { addressOf } from '../../net/address';
import { readCertificateNames } from '../../net/certificateNames';
import type { Dialer } from '../../net/dialer';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { KubernetesApi } from '../api';
import type { ClusterAccess } from './access';

export interface Reached {
  access: ClusterAccess;
  /** Why the API could not be confirmed to respond. Absent if it responded. */
  problem?: string;
}

// Every distribution puts the name of the API's own Service into the certificate.
const SERVICE_NAME = 'kubernetes';

/** Returns why the API does not accept these credentials or respond, or undefined if it does. */
export async function checkApi(
  access: ClusterAccess,
  dialer: Dialer,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (!access.certificateAuthority || !(access.token ?? access.clientKey)) {
    return `${access.server} was not tested, because only kubectl can use credentials of this kind.`;
  }
  let api: KubernetesApi | undefined;
  try {
    api = new KubernetesApi({ ...access, server: access.server.replace(/\/$/, '') }, dialer);
    await api.checkReady(signal);
    return undefined;
  } catch (error) {
    throwIfCancelled(signal);
    return messageOf(error);
  } finally {
    await api?.close();
  }
}

async function aimAt(
  access: ClusterAccess,
  server: string,
  dialer: Dialer,
  signal?: AbortSignal,
): Promise<ClusterAccess> {
  const address = addressOf(new URL(server));
  const target = { dialer, ...address, serverName: access.tlsServerName, signal };
  const { covers, names } = await readCertificateNames(target, access.certificateAuthority ?? '');
  if (covers(address.host) && !access.tlsServerName) return { ...access, server };
  const choices = [access.tlsServerName ?? [], SERVICE_NAME, names].flat();
  return { ...access, server, tlsServerName: choices.find(covers) };
}

/**
 * Chooses the first server that the certificate covers. Failing that, it chooses the first that
 * responds, and sets `tls-server-name`. If none responds, it chooses the first.
 */
export async function reachApi(
  access: ClusterAccess,
  servers: [string, ...string[]],
  dialer: Dialer,
  signal?: AbortSignal,
): Promise<Reached> {
  const first = { ...access, server: servers[0] };
  if (!access.certificateAuthority) {
    return { access: first, problem: await checkApi(first, dialer, signal) };
  }
  const done = new AbortController();
  const probing = signal ? AbortSignal.any([signal, done.signal]) : done.signal;
  const probes = servers.map((server) => aimAt(access, server, dialer, probing).catch(messageOf));
  const failures: string[] = [];
  let chosen: ClusterAccess | undefined;
  for (const probe of probes) {
    const aimed = await probe;
    if (typeof aimed === 'string') failures.push(aimed);
    else if (!chosen || !aimed.tlsServerName) chosen = aimed;
    if (chosen && !chosen.tlsServerName) break;
  }
  done.abort();
  throwIfCancelled(signal);
  if (chosen) return { access: chosen, problem: await checkApi(chosen, dialer, signal) };

  const isMoved = first.server !== access.server;
  const tlsServerName = access.tlsServerName ?? (isMoved ? SERVICE_NAME : undefined);
  return { access: { ...first, tlsServerName }, problem: failures.join(' ') };
}
