/** What a cluster needs of DNS, DHCP and a load balancer, whoever provides them. */
import type { Machine } from '../spec/model';
import type { Peer } from './service';

export type NetworkedMachine = Pick<Machine, 'name' | 'role' | 'address' | 'prefix' | 'mac'>;

export interface DnsRecord {
  name: string;
  address: string;
  /** `shared` and `wildcard` point to the load balancer. A wildcard covers all its subdomains. */
  kind: 'shared' | 'wildcard' | 'machine';
  hasReverse: boolean;
}

/** A port that a load balancer forwards to the same port on its servers. */
export interface BalancedPort {
  name: string;
  port: number;
  servers: Peer[];
  /** Requested over HTTPS. Without it, a server is healthy if its port accepts connections. */
  healthPath?: string;
}

export interface DhcpNeeds {
  prefix: number;
  gateway: string;
  nameServers: string[];
  mtu?: number;
  reservations: (Peer & { mac: string })[];
}

export interface NetworkNeeds {
  /** The domain that the cluster's own names are under. */
  zone: string;
  records: DnsRecord[];
  /** The DNS servers that resolve all other names. */
  forwarders: string[];
  ports: BalancedPort[];
  dhcp?: DhcpNeeds;
}

/** Plain-text settings that the user can paste into their own server's config. */
export interface SetupDocument {
  title: string;
  filename: string;
  text: string;
}
