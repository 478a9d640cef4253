import { z } from 'zod';
import { claimSchema, storageClassSchema, volumeSchema } from './volumes';

const labelKey = /^([a-z\d]([a-z\d.-]*[a-z\d])?\/)?[A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?$/;
const labelValue = /^([A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?)?$/;
const labels = z.record(z.string().regex(labelKey), z.string().regex(labelValue));

export const objectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({
    name: z.string(),
    namespace: z.string().optional(),
    labels: labels.optional(),
  }),
});

const container = z.looseObject({
  name: z.string(),
  image: z.string(),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).default([]),
});

export const daemonSetSchema = z.looseObject({
  spec: z
    .looseObject({
      selector: z.looseObject({ matchLabels: labels }),
      template: z.looseObject({
        metadata: z.looseObject({ labels }),
        spec: z.looseObject({
          hostNetwork: z.boolean().optional(),
          serviceAccountName: z.string().optional(),
          containers: z.array(container).min(1),
        }),
      }),
    })
    .refine(
      ({ selector, template }) =>
        Object.entries(selector.matchLabels).every(
          ([key, value]) => template.metadata.labels[key] === value,
        ),
      '`selector` does not match template `labels`',
    ),
});

export const definitionSchema = z
  .looseObject({
    metadata: z.looseObject({ name: z.string() }),
    spec: z.looseObject({
      group: z.string(),
      names: z.looseObject({ kind: z.string(), plural: z.string() }),
      scope: z.enum(['Cluster', 'Namespaced']),
      versions: z.array(z.looseObject({ name: z.string(), served: z.boolean() })).min(1),
    }),
  })
  .refine(
    ({ metadata, spec }) => metadata.name === `${spec.names.plural}.${spec.group}`,
    'metadata.name must be spec.names.plural+"."+spec.group',
  );

/** The validation for each kind, in addition to the checks on an object's metadata. */
export const kindSchemas: Record<string, z.ZodType | undefined> = {
  CustomResourceDefinition: definitionSchema,
  DaemonSet: daemonSetSchema,
  PersistentVolume: volumeSchema,
  PersistentVolumeClaim: claimSchema,
  StorageClass: storageClassSchema,
  Secret: z.looseObject({ data: z.record(z.string(), z.base64()).optional() }),
  ConfigMap: z.looseObject({ data: z.record(z.string(), z.string()).optional() }),
  ClusterRoleBinding: z.looseObject({
    roleRef: z.looseObject({ kind: z.literal('ClusterRole'), name: z.string() }),
  }),
};
