import type { MachineRecord } from '../machines/record';
import type { ClusterSpec, Problem, SecretReference, SpecPath } from '../spec/model';
import type { SpecRules } from '../spec/rules';

/** A log line that explains a failure. MACHINE is replaced with the machine's name. */
export interface KnownFailure {
  pattern: RegExp;
  /** Completes the words "Likely cause:". */
  what: string;
  remedy: string;
}

/** The facts about a distribution that need no I/O. The editor loads this, not the driver. */
export interface Descriptor extends SpecRules {
  /** The name as upstream spells it. */
  title: string;
  /** New Cluster offers only the distributions that have a summary. */
  summary?: string;
  /** What a new spec must have beyond its machines and their addresses. */
  newSpecNeeds?: { domain?: boolean; balancer?: boolean };
  /** Older minor versions for completion, newest first. By default, the two before the default. */
  olderMinors?: string[];
  /** The Kubernetes minors that a version supports, newest first, if they are chosen separately. */
  kubernetesMinors?(version: string): string[];
  /** Finds unsupported settings in a spec that has no other errors. */
  check?(spec: ClusterSpec): Problem[];
  /** The secret references in the distribution's section of the spec. */
  secretReferences?(spec: ClusterSpec): [SpecPath, SecretReference | undefined][];
  /** Patterns that match the distribution's secrets in a log. Each has the `g` flag. */
  secretPatterns?: RegExp[];
  /** The node's main systemd units, whose journals explain its failures. */
  units(node: MachineRecord): string[];
  /** A TLS API that the nodes offer instead of SSH. */
  nodeApi?: { title: string; port: number };
  /** Where a control plane keeps the administrator's kubeconfig. */
  kubeconfigPath?: string;
  /** The environment variable that points to the config file of the distribution's client. */
  configVariable?: string;
  knownFailures?: KnownFailure[];
}
