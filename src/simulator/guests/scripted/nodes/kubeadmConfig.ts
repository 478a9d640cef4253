import { z } from 'zod';
import { check, parseDocuments } from '../documents';
import type { Files } from '../files';
import { notSimulated, ProgramError } from '../shell/process';

const apiVersions: Record<string, string | undefined> = {
  InitConfiguration: 'kubeadm.k8s.io/v1beta4',
  ClusterConfiguration: 'kubeadm.k8s.io/v1beta4',
  JoinConfiguration: 'kubeadm.k8s.io/v1beta4',
  KubeletConfiguration: 'kubelet.config.k8s.io/v1beta1',
  KubeProxyConfiguration: 'kubeproxy.config.k8s.io/v1alpha1',
};

const certificateKey = z
  .string()
  .regex(/^[\da-f]{64}$/)
  .optional();
const localAPIEndpoint = z.looseObject({ advertiseAddress: z.string().optional() }).prefault({});
const subnets = z.string().refine((list) => list.split(',').every((cidr) => /\/\d+$/.test(cidr)));

const nodeRegistration = z
  .looseObject({
    name: z.string().optional(),
    taints: z.array(z.looseObject({ key: z.string(), effect: z.string() })).optional(),
    kubeletExtraArgs: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
    ignorePreflightErrors: z.array(z.string()).default([]),
  })
  .prefault({});

// Like kubeadm, these schemas accept unknown fields.
export const initSchema = z.looseObject({ localAPIEndpoint, nodeRegistration, certificateKey });

export const clusterSchema = z.looseObject({
  clusterName: z.string().default('kubernetes'),
  kubernetesVersion: z.string().optional(),
  controlPlaneEndpoint: z.string().optional(),
  apiServer: z
    .looseObject({
      certSANs: z.array(z.string()).default([]),
      extraVolumes: z
        .array(z.looseObject({ hostPath: z.string(), mountPath: z.string() }))
        .default([]),
    })
    .prefault({}),
  etcd: z
    .looseObject({ external: z.looseObject({ endpoints: z.array(z.url()).min(1) }).optional() })
    .prefault({}),
  networking: z
    .looseObject({ podSubnet: subnets.optional(), serviceSubnet: subnets.optional() })
    .prefault({}),
});

export const joinSchema = z.looseObject({
  discovery: z.looseObject({
    bootstrapToken: z
      .looseObject({
        apiServerEndpoint: z.string(),
        token: z.string().regex(/^[a-z\d]{6}\.[a-z\d]{16}$/),
        caCertHashes: z.array(z.string()).default([]),
        unsafeSkipCAVerification: z.boolean().optional(),
      })
      .refine(
        ({ caCertHashes, unsafeSkipCAVerification }) =>
          caCertHashes.length > 0 || unsafeSkipCAVerification,
        'using token-based discovery without caCertHashes can be unsafe',
      ),
  }),
  nodeRegistration,
  controlPlane: z.looseObject({ localAPIEndpoint, certificateKey }).optional(),
});

export type ClusterConfiguration = z.infer<typeof clusterSchema>;
export type NodeRegistration = z.infer<typeof nodeRegistration>;

const headerSchema = z.looseObject({ apiVersion: z.string(), kind: z.string() });

/** Reads one document of a `--config` file. A missing document is treated as empty. */
export function readKubeadmConfig<T>(
  files: Files,
  file: string | undefined,
  kind: string,
  schema: z.ZodType<T>,
): T {
  if (!file) throw notSimulated('running without --config');
  const documents = parseDocuments(files.readText(file), file).map((document) =>
    check(headerSchema, document, file),
  );
  const unknown = documents.find((document) => apiVersions[document.kind] !== document.apiVersion);
  if (unknown) {
    throw new ProgramError(
      `no kind "${unknown.kind}" is registered for version "${unknown.apiVersion}"`,
    );
  }
  return check(schema, documents.find((document) => document.kind === kind) ?? {}, kind);
}
