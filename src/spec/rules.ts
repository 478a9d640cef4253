import type * as z from 'zod';
import type { CheckContext } from './checks/context';
import type { Size } from './defaults';
import type { Problem } from './model';

export interface VersionRules {
  /** What a new cluster gets when its spec has no `version`. */
  default: string;
  /** Gets lower case without a `v`. Returns the makers' spelling, if it can be one of theirs. */
  spell(version: string): string | undefined;
  oldest?: { minor: number; reason: string };
}

export interface PodNetworkRules {
  podCidr: string;
  serviceCidr: string;
  /** The prefix of the subnet that each node takes of `podCidr`. By default 24. */
  nodePrefix?: number;
  /** It brings its own, so `network.cni` and `network.kubeProxy` cannot be set. */
  isBuiltIn?: boolean;
}

export interface NodeRules {
  minimum: { controlPlane: Size; worker: Size };
  /** Its minimum is above the usual default size, and takes its place. */
  defaultsToMinimum?: boolean;
  /** Too few cores are then only a warning. */
  startsOnOneCore?: boolean;
  runsInContainers?: boolean;
  /** Set if it is its own operating system, and not installed on Debian or Ubuntu. */
  ownSystem?: { cpuLevel: 'v2' | 'v3' };
}

/** The part of a distribution's descriptor that reading a spec takes. */
export interface SpecRules {
  /** The value of `distribution`, and the key of its own section. */
  name: string;
  section: z.ZodOptional<z.ZodObject>;
  /** Fills in the defaults of what could be read of its section. */
  resolve(written: object): object;
  versions: VersionRules;
  podNetwork: PodNetworkRules;
  nodes: NodeRules;
  /** The key, in its section, of a machine that exists only while the cluster is installed. */
  bootstrapKey?: string;
  /** Whether its section has the balancers serve DHCP. */
  servesDhcp?(written: object): boolean;
  /** Checks its section wherever that is written. The file may have other errors. */
  checkSection?(context: CheckContext, written: object): Iterable<Problem>;
  /** Checks a file that chooses this distribution. The file may have other errors. */
  checkFile?(context: CheckContext, written: object): Iterable<Problem>;
}

/** The first stands in for a `distribution` that could not be read. */
export type AllRules = readonly [SpecRules, ...SpecRules[]];

/** A distribution's own section, of a file or of a resolved spec. */
export function sectionOf(holder: object, { name }: SpecRules): object | undefined {
  return (holder as Record<string, object | undefined>)[name];
}
