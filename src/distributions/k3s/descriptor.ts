import * as z from 'zod';
import { size } from '../../spec/defaults';
import type { RawConfig, Role } from '../../spec/model';
import type { Read } from '../../spec/read';
import { optional, raw } from '../../spec/schema/builders';
import { isMinorOnly } from '../../spec/versions';
import type { Descriptor } from '../descriptor';
import { checkConfig } from './checks';
import { K3S_AGENT_KEYS, K3S_SERVER_KEYS } from './flags';

interface K3sSettings {
  config: RawConfig;
  agentConfig: RawConfig;
}

declare module '../../spec/model' {
  interface ClusterSpec {
    k3s: K3sSettings;
  }
}

export const KUBECONFIG = '/etc/rancher/k3s/k3s.yaml';

const k3sConfig = raw({ wordsAreBooleans: true, fileModes: 'text' });

const section = z.strictObject({
  config: optional(
    k3sConfig,
    "Settings for k3s's `config.yaml` on servers. Agents also get the keys that they support.",
  ),
  agentConfig: optional(k3sConfig, "Settings for k3s's `config.yaml` on agents only."),
});

export function serviceName(role: Role): string {
  return role === 'control-plane' ? 'k3s' : 'k3s-agent';
}

function spell(version: string): string | undefined {
  if (isMinorOnly(version)) return version.startsWith('1.') ? `v${version}` : undefined;
  // Container tags spell the plus as a hyphen.
  const release = version.includes('k3s') ? version.replace('-k3s', '+k3s') : `${version}+k3s1`;
  return /^1\.\d+\.\d+(-rc\d+)?\+k3s\d+$/.test(release) ? `v${release}` : undefined;
}

export const k3sDescriptor: Descriptor = {
  name: 'k3s',
  title: 'k3s',
  summary: 'Lightweight, with ingress and local storage built in',
  section: optional(section, 'Settings for k3s.'),
  resolve: ({ config = {}, agentConfig = {} }: Read<typeof section>): K3sSettings => ({
    config,
    agentConfig,
  }),
  versions: {
    default: 'v1.36.4+k3s1',
    spell,
    oldest: { minor: 20, reason: 'Slipway needs k3s 1.20 or later' },
  },
  podNetwork: { podCidr: '10.42.0.0/16', serviceCidr: '10.43.0.0/16' },
  nodes: {
    minimum: { controlPlane: size(2, 2048, 4), worker: size(1, 512, 4) },
    startsOnOneCore: true,
    runsInContainers: true,
  },

  *checkFile({ spec }) {
    yield* checkConfig(spec.k3s.config, ['k3s', 'config'], K3S_SERVER_KEYS);
    yield* checkConfig(spec.k3s.agentConfig, ['k3s', 'agentConfig'], K3S_AGENT_KEYS);
  },

  secretPatterns: [/K10[0-9a-f]+::\S+/g],
  units: ({ role }) => [serviceName(role)],
  kubeconfigPath: KUBECONFIG,
  knownFailures: [
    {
      pattern: /critical configuration value mismatch/,
      what: "the k3s settings of MACHINE differ from those of the cluster's other servers",
      remedy: 'Set `k3s.config` and `network` to the values that those servers use.',
    },
  ],
};
