import type { MachineRecord } from '../machines/record';
import type { ClusterSpec, Problem, SecretReference, SpecPath } from '../spec/model';
import type { SpecRules } from '../spec/rules';

/** A line of a log that explains a failure. MACHINE stands for the machine's name. */
export interface KnownFailure {
  pattern: RegExp;
  /** Completes the words "Likely cause:". */
  what: string;
  remedy: string;
}

/** What is known of a distribution without I/O. The editor loads this, and not the driver. */
export interface Descriptor extends SpecRules {
  /** The name as its makers write it. */
  title: string;
  /** With this, New Cluster offers it. */
  summary?: string;
  /** What a new spec must have beyond its machines and their addresses. */
  newSpecNeeds?: { domain?: boolean; balancer?: boolean };
  /** Those that completion offers after the default's, newest first. Left out, the two before it. */
  olderMinors?: string[];
  /** The minors of Kubernetes that a version takes, newest first, where the two are chosen apart. */
  kubernetesMinors?(version: string): string[];
  /** What it cannot do, of a spec that has no other error. */
  check?(spec: ClusterSpec): Problem[];
  /** The keys of its section that say where a secret is. */
  secretReferences?(spec: ClusterSpec): [SpecPath, SecretReference | undefined][];
  /** Its secrets as they look in a log. Each has the `g` flag. */
  secretPatterns?: RegExp[];
  /** The systemd units that do a node's work, and whose journals explain its failures. */
  units(node: MachineRecord): string[];
  /** An API over TLS that its nodes have in place of SSH. */
  nodeApi?: { title: string; port: number };
  /** Where a control plane keeps the administrator's kubeconfig. */
  kubeconfigPath?: string;
  /** The environment variable that names its own client's config file. */
  configVariable?: string;
  knownFailures?: KnownFailure[];
}
