import type * as z from 'zod';
import type { CheckContext } from './checks/context';
import type { Size } from './defaults';
import type { Problem } from './model';

export interface VersionRules {
  /** What a new cluster gets when its spec has no `version`. */
  default: string;
  /** Takes lower case without a `v`. Returns the upstream format, or undefined if invalid. */
  spell(version: string): string | undefined;
  oldest?: { minor: number; reason: string };
}

export interface PodNetworkRules {
  podCidr: string;
  serviceCidr: string;
  /** The prefix of the subnet that each node takes of `podCidr`. By default 24. */
  nodePrefix?: number;
  /** The distribution includes its CNI, so `network.cni` and `network.kubeProxy` cannot be set. */
  isBuiltIn?: boolean;
}

export interface NodeRules {
  minimum: { controlPlane: Size; worker: Size };
  /** Use the minimum size as the default, because it is larger than the usual default. */
  defaultsToMinimum?: boolean;
  /** If set, too few cores cause a warning instead of an error. */
  startsOnOneCore?: boolean;
  runsInContainers?: boolean;
  /** Set if the distribution is its own OS, rather than installed on Debian or Ubuntu. */
  ownSystem?: { cpuLevel: 'v2' | 'v3' };
}

/** The part of a distribution's descriptor that is needed to parse a spec. */
export interface SpecRules {
  /** The value of `distribution`, and the key of its own section. */
  name: string;
  section: z.ZodOptional<z.ZodObject>;
  /** Fills in the defaults for the readable part of the distribution's section. */
  resolve(written: object): object;
  versions: VersionRules;
  podNetwork: PodNetworkRules;
  nodes: NodeRules;
  /** The key, in its section, of a machine that exists only while the cluster is installed. */
  bootstrapKey?: string;
  /** Whether the distribution's section makes the load balancers serve DHCP. */
  servesDhcp?(written: object): boolean;
  /** Checks this section whichever distribution is chosen. The file may have other errors. */
  checkSection?(context: CheckContext, written: object): Iterable<Problem>;
  /** Checks a file that chooses this distribution. The file may have other errors. */
  checkFile?(context: CheckContext, written: object): Iterable<Problem>;
}

/** The first entry is the fallback when `distribution` could not be read. */
export type AllRules = readonly [SpecRules, ...SpecRules[]];

/** A distribution's own section, of a file or of a resolved spec. */
export function sectionOf(holder: object, { name }: SpecRules): object | undefined {
  return (holder as Record<string, object | undefined>)[name];
}
