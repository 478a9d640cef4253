/** This digest is a stored format. The rules in machines/digests.ts apply. */
import { digestOf } from '../support/config';
import type { NetworkNeeds } from './networkNeeds';
import type { Backends, Peer } from './service';

function peerInput({ name, address }: Peer): unknown {
  return { name, address };
}

function needsInput({ zone, records, forwarders, ports, dhcp }: NetworkNeeds): unknown {
  return {
    zone,
    forwarders,
    records: records.map(({ name, address, kind, hasReverse }) => {
      return { name, address, kind, hasReverse };
    }),
    ports: ports.map(({ name, port, servers, healthPath }) => {
      return { name, port, servers: servers.map(peerInput), healthPath };
    }),
    dhcp: dhcp && {
      prefix: dhcp.prefix,
      gateway: dhcp.gateway,
      nameServers: dhcp.nameServers,
      mtu: dhcp.mtu,
      reservations: dhcp.reservations.map(({ name, address, mac }) => ({ name, address, mac })),
    },
  };
}

/** Changes when a load balancer or a database must be configured again. */
export function serviceDigest({ self, siblings, controlPlanes, api, needs }: Backends): string {
  const { address, port, healthPath, routerId } = api;
  return digestOf({
    self: peerInput(self),
    siblings: siblings.map(peerInput),
    controlPlanes: controlPlanes.map(peerInput),
    api: { address, port, healthPath, routerId },
    needs: needs && needsInput(needs),
  });
}
