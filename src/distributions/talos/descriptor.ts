import * as z from 'zod';
import type { CheckContext } from '../../spec/checks/context';
import { size } from '../../spec/defaults';
import type { Problem, RawConfig, SecretReference } from '../../spec/model';
import { closest, didYouMean, error, formatPath } from '../../spec/problems';
import type { Read } from '../../spec/read';
import { optional, required, text } from '../../spec/schema/builders';
import { version } from '../../spec/schema/kubernetes';
import { poolName } from '../../spec/schema/names';
import { secret } from '../../spec/schema/values';
import { toSecret } from '../../spec/secrets';
import { present, toRecord } from '../../spec/settings';
import { KUBERNETES_VERSIONS, normaliseVersion } from '../../spec/versions';
import type { Descriptor } from '../descriptor';
import { checkTalos } from './checks';
import { kubernetesMinors } from './compatibility';
import { talosPatch } from './patchSchema';

interface TalosSettings {
  kubernetesVersion?: string;
  extensions: string[];
  secrets?: SecretReference;
  patches: {
    all: RawConfig[];
    controlPlane: RawConfig[];
    workers: RawConfig[];
    pools: Record<string, RawConfig[]>;
  };
}

declare module '../../spec/model' {
  interface ClusterSpec {
    talos: TalosSettings;
  }
}

const talosPatches = z.array(talosPatch);

const section = z.strictObject({
  kubernetesVersion: optional(version, 'The Kubernetes version. By default, Talos chooses it.'),
  extensions: optional(
    z.array(
      text('an extension such as siderolabs/i915', /^[a-z0-9][a-z0-9-]*\/[a-z0-9][a-z0-9._-]*$/),
    ),
    'System extensions from the Image Factory. The guest agent is always included.',
  ),
  secrets: optional(
    secret,
    "The cluster's `secrets.yaml`, as `talosctl gen secrets` writes it. By default, Slipway generates the file and stores it on this computer.",
  ),
  patches: optional(
    z.strictObject({
      all: optional(talosPatches, 'Patches for every node.'),
      controlPlane: optional(talosPatches, 'Patches for control planes.'),
      workers: optional(talosPatches, 'Patches for all workers.'),
      pools: optional(
        z.record(poolName, required(talosPatches, 'Patches for the workers of this pool.')),
        'Patches for individual pools, keyed by their names under `workers`.',
      ),
    }),
    'Strategic merge patches for the machine config. Each entry is a patch, or the path of a file with one or more patches, relative to the spec.',
  ),
});

type Written = Read<typeof section>;

function resolve({ kubernetesVersion, extensions, secrets, patches }: Written): TalosSettings {
  return {
    kubernetesVersion:
      kubernetesVersion && normaliseVersion(KUBERNETES_VERSIONS, kubernetesVersion),
    extensions: present(extensions),
    secrets: toSecret(secrets),
    patches: {
      all: present(patches?.all),
      controlPlane: present(patches?.controlPlane),
      workers: present(patches?.workers),
      pools: toRecord(patches?.pools, present),
    },
  };
}

function* checkSection(
  { file, spec, failures }: CheckContext,
  written: Written,
): Generator<Problem> {
  if (written.kubernetesVersion && !spec.talos.kubernetesVersion) {
    const message = `talos.kubernetesVersion must be a version such as ${KUBERNETES_VERSIONS.default}.`;
    yield error(['talos', 'kubernetesVersion'], message);
  }
  const workers = [...(file.workers?.keys() ?? [])];
  for (const name of written.patches?.pools?.keys() ?? []) {
    const path = ['talos', 'patches', 'pools', name];
    if (workers.includes(name) || failures.touch(['workers', name], path)) continue;
    const near = closest(name, workers);
    const fix = near ? didYouMean(near) : 'Rename or remove it.';
    const message = `${formatPath(path)} is not a pool under workers. ${fix}`;
    yield { ...error(path, message, near), onKey: true };
  }
}

export const talosDescriptor: Descriptor = {
  name: 'talos',
  title: 'Talos',
  summary: 'An immutable OS that runs only Kubernetes, with an API instead of SSH',
  olderMinors: ['v1.12'],
  kubernetesMinors,
  section: optional(section, 'Settings for Talos.'),
  resolve,
  // Talos spells its versions as Kubernetes does.
  versions: { ...KUBERNETES_VERSIONS, default: 'v1.13.9' },
  podNetwork: { podCidr: '10.244.0.0/16', serviceCidr: '10.96.0.0/12' },
  nodes: {
    minimum: { controlPlane: size(2, 2048, 10), worker: size(1, 1024, 10) },
    ownSystem: { cpuLevel: 'v2' },
  },
  checkSection,
  check: checkTalos,
  secretReferences: ({ talos }) => [[['talos', 'secrets'], talos.secrets]],
  units: () => ['kubelet'],
  nodeApi: { title: 'the Talos API', port: 50000 },
  configVariable: 'TALOSCONFIG',
};
