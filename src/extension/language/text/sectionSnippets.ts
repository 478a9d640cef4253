/** Snippets for the parts of a spec that take several keys. */
import type { SpecPath } from '../../../spec/model';

export interface SectionSnippet {
  /** The path of the map that the snippet goes into, with dots between the keys. */
  parent: string;
  description: string;
  /** The first line contains the snippet's key. */
  body: string[];
}

export const SECTION_SNIPPETS: SectionSnippet[] = [
  {
    parent: '',
    description: 'An additional network, for `nics`',
    body: [
      'networks:',
      '  ${1:storage}:',
      '    bridge: ${2:vmbr1}',
      '    addresses: ${3:198.51.100.50-198.51.100.69/24}',
    ],
  },
  {
    parent: '',
    description: 'Update several workers at once',
    body: ['rollout:', '  maxUnavailable: ${1:25%}'],
  },
  {
    parent: '',
    description: 'Encrypted nightly backups to S3',
    body: [
      'backup:',
      '  encryptTo: [${1:age1...}]',
      '  schedule: "${2:0 3 * * *}"',
      '  keep: ${3:14}',
      '  s3:',
      '    endpoint: ${4:https://s3.example.com}',
      '    bucket: ${5:backups}',
      '    accessKey: { env: ${6:S3_ACCESS_KEY} }',
      '    secretKey: { env: ${7:S3_SECRET_KEY} }',
    ],
  },
  {
    parent: '',
    description: 'A proxy, and a mirror for packages',
    body: [
      'mirrors:',
      '  httpProxy: ${1:http://proxy.example.com:3128}',
      '  noProxy: [${2:example.com}]',
      '  apt: ${3:https://mirror.example.com/debian}',
    ],
  },
  {
    parent: 'mirrors',
    description: 'A registry mirror, with credentials',
    body: [
      'registries:',
      '  ${1:docker.io}:',
      '    url: ${2:https://registry.example.com}',
      '    username: ${3:puller}',
      '    password: { env: ${4:REGISTRY_PASSWORD} }',
    ],
  },
  {
    parent: '',
    description: 'PostgreSQL, with your own password',
    body: ['datastore:', '  postgres:', '    password: { env: ${1:POSTGRES_PASSWORD} }'],
  },
  {
    parent: 'network',
    description: 'Dual stack',
    body: [
      'ipv6:',
      '  addresses: ${1:2001:db8::50-2001:db8::6f/64}',
      '  gateway: ${2:2001:db8::1}',
    ],
  },
  {
    parent: 'addons',
    description: 'Addresses for LoadBalancer services',
    body: ['metallb:', '  addresses: [${1:192.0.2.200-192.0.2.220}]'],
  },
  {
    parent: 'addons',
    description: 'A Kubernetes Secret, from SOPS',
    body: [
      'secrets:',
      '  ${1:credentials}:',
      '    namespace: ${2:default}',
      '    data:',
      '      ${3:password}: { sops: ${4:secrets.sops.yaml}, key: ${5:password} }',
    ],
  },
  {
    parent: 'addons',
    description: 'A Helm chart, with a values file',
    body: [
      'charts:',
      '  ${1:app}:',
      '    repo: ${2:https://charts.example.com}',
      '    chart: ${3:app}',
      '    version: ${4:1.0.0}',
      '    namespace: ${5:app}',
      '    valuesFiles: [${6:values.yaml}]',
      '    wait: true',
    ],
  },
  {
    parent: 'addons',
    description: 'A manifest that is applied once',
    body: ['manifests:', '  - name: ${1:root}', '    path: ${2:root.yaml}', '    once: true'],
  },
];

export function keyOf({ body: [first = ''] }: SectionSnippet): string {
  return first.replace(/:.*/, '');
}

/** The snippets for this map whose key is not in the map yet. */
export function sectionSnippetsFor(map: { path: SpecPath; keys: string[] }): SectionSnippet[] {
  return SECTION_SNIPPETS.filter(
    (snippet) => snippet.parent === map.path.join('.') && !map.keys.includes(keyOf(snippet)),
  );
}
