import { parse } from 'yaml';
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import { applyObjects } from '../../kubernetes/apply';
import type { KubernetesObject } from '../../kubernetes/objects';
import { findObject } from '../../kubernetes/recreate';
import type { CsiSettings } from '../../spec/addons';
import type { ClusterSpec, RawConfig } from '../../spec/model';
import type { NamedSecret } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { digestOf, toYaml } from '../../support/config';
import type { Addon, AddonTarget } from '../addon';
import { builtInDigest, helmAddon, installWanted, type WantedRelease } from '../helmAddon';
import { privilegedNamespace } from '../parts';
import { NO_SETTINGS, valueSecrets } from '../values';
import { accountOf, hasToken, issueToken } from './account';
import { pluginEndpoint, type PluginEndpoint } from './endpoint';
import { REGION_LABEL } from './objects';

export const CSI_ADDON = 'proxmox-csi';
export const CHART = {
  url: 'oci://ghcr.io/sergelogvinov/charts/proxmox-csi-plugin',
  version: '0.5.9',
};
const PATH = ['addons', 'proxmoxCsi'];
const NAMESPACE = 'csi-proxmox';
const SECRET = 'slipway-proxmox';
const SECRET_PATH = `/api/v1/namespaces/${NAMESPACE}/secrets/${SECRET}`;

const storedConfig = z.object({
  clusters: z.array(z.object({ token_id: z.string(), token_secret: z.string() })),
});

/** The token that Slipway created earlier is stored only in the cluster. */
async function tokenInCluster(
  { api }: AddonTarget,
  cluster: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const secret = await findObject(api, SECRET_PATH, signal);
  const encoded = z.object({ data: z.object({ 'config.yaml': z.string() }) }).safeParse(secret).data
    ?.data['config.yaml'];
  const config: unknown = parse(Buffer.from(encoded ?? '', 'base64').toString(), {
    logLevel: 'silent',
  });
  const login = storedConfig.safeParse(config).data?.clusters[0];
  return login?.token_id === accountOf(cluster).tokenId
    ? `${login.token_id}=${login.token_secret}`
    : undefined;
}

/** The credentials in a restored cluster may be revoked, or belong to another Proxmox. */
export function forgetLogin(api: KubernetesApi, signal: AbortSignal | undefined): Promise<void> {
  return api.deleteIfPresent(SECRET_PATH, signal);
}

function configSecret(
  config: string,
  { certificates }: Pick<PluginEndpoint, 'certificates'>,
): KubernetesObject {
  const encode = (text: string): string => Buffer.from(text).toString('base64');
  const data = { 'config.yaml': encode(config), 'ca.pem': encode(certificates) };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: SECRET, namespace: NAMESPACE },
    data,
  };
}

export function csiValues(
  { hostAliases }: Pick<PluginEndpoint, 'hostAliases'>,
  configDigest: string,
): RawConfig {
  // Only VMs get the label, because the plugin cannot attach a disk to a container.
  const onVms = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: REGION_LABEL, operator: 'Exists' }] }],
  };
  return {
    existingConfigSecret: SECRET,
    hostAliases,
    // The plugin reads its config only when it starts.
    controller: { podAnnotations: { 'slipway/config': configDigest } },
    extraVolumes: [
      {
        name: 'proxmox-ca',
        secret: { secretName: SECRET, items: [{ key: 'ca.pem', path: 'ca.pem' }] },
      },
    ],
    // Go trusts every file in this folder.
    extraVolumeMounts: [
      {
        name: 'proxmox-ca',
        mountPath: '/etc/ssl/certs/proxmox.pem',
        subPath: 'ca.pem',
        readOnly: true,
      },
    ],
    node: {
      tolerations: [{ operator: 'Exists' }],
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: onVms } },
    },
  };
}

async function ownToken(
  target: AddonTarget,
  cluster: string,
  signal?: AbortSignal,
): Promise<string> {
  const { client } = target.proxmox;
  const isRevoked = (await hasToken(client, cluster, signal)) === false;
  const kept = isRevoked ? undefined : await tokenInCluster(target, cluster, signal);
  return kept ?? issueToken(client, cluster, signal);
}

function releaseOf({ addons }: ClusterSpec): WantedRelease {
  return {
    name: 'proxmox-csi-plugin',
    namespace: NAMESPACE,
    source: { kind: 'oci', ...CHART },
    values: csiValues({ hostAliases: [] }, ''),
    lateKeys: ['hostAliases', 'controller.podAnnotations.slipway/config'],
    settings: addons.proxmoxCsi ?? NO_SETTINGS,
    path: PATH,
    isBuiltIn: true,
  };
}

export function tokenSecrets(settings: CsiSettings | undefined): NamedSecret[] {
  return settings?.token ? [{ path: [...PATH, 'token'], reference: settings.token }] : [];
}

async function install(spec: ClusterSpec, target: AddonTarget, activity: Activity): Promise<void> {
  const { signal } = activity;
  const endpoint = await pluginEndpoint(target.proxmox, spec.addons.proxmoxCsi?.endpoint, signal);
  const token = target.proxmox.csiToken ?? (await ownToken(target, spec.name, signal));
  const secret = token.slice(token.indexOf('=') + 1);
  activity.conceal(secret);

  const login = { token_id: token.slice(0, token.indexOf('=')), token_secret: secret };
  const config = toYaml({
    // The plugin reads this spelling, and ignores the one in its manual.
    features: { controllerVmID: spec.proxmox.volumeVmid },
    clusters: [{ url: endpoint.url, insecure: false, ...login, region: spec.name }],
  });
  await applyObjects(
    target.api,
    [privilegedNamespace(NAMESPACE), configSecret(config, endpoint)],
    activity,
  );
  const values = csiValues(endpoint, digestOf([config, endpoint.certificates]));
  await installWanted(target, releaseOf(spec), activity, values);
}

export function csiPlugin(spec: ClusterSpec): Addon {
  const settings = spec.addons.proxmoxCsi;
  const login = settings?.token
    ? 'the token from the spec'
    : `a new Proxmox user, ${accountOf(spec.name).user}`;
  const release = releaseOf(spec);
  const describe = (version = CHART.version): string =>
    `The Proxmox CSI plugin ${version}, with ${login}`;
  const inputs = [
    settings && { endpoint: settings.endpoint, token: settings.token },
    spec.proxmox.volumeVmid,
  ];
  return {
    ...helmAddon(release),
    name: CSI_ADDON,
    summary: describe(settings?.version),
    describe,
    digest: builtInDigest(inputs, release),
    secrets: [...tokenSecrets(settings), ...valueSecrets(release)],
    objects: () => Promise.resolve([configSecret('', { certificates: '' })]),
    install: (target, activity) => install(spec, target, activity),
  };
}
