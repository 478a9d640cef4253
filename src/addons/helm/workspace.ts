/** Gives helm one cluster and a private folder, isolated from the user's own setup. */
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import { addressOf } from '../../net/address';
import { startLoopbackProxy } from '../../net/loopbackProxy';
import type { Activity } from '../../support/activity';
import { toYaml } from '../../support/config';
import { makeSecretFolder } from '../../support/secretFolder';
import { MINUTE } from '../../support/wait';
import { HELM } from '../../tools/helm';
import { ToolError } from '../../tools/program';
import type { AddonTarget } from '../addon';

/** Each of these would override the kubeconfig, and could point helm at another cluster. */
const OVERRIDES = [
  'HELM_KUBEAPISERVER',
  'HELM_KUBEASGROUPS',
  'HELM_KUBEASUSER',
  'HELM_KUBECAFILE',
  'HELM_KUBECONTEXT',
  'HELM_KUBEINSECURE_SKIP_TLS_VERIFY',
  'HELM_KUBETLS_SERVER_NAME',
  'HELM_KUBETOKEN',
];

export type HelmTarget = Pick<AddonTarget, 'access' | 'dialer' | 'toolbox'>;

export interface Workspace {
  /** Deleted afterwards. Helm keeps the indexes of repositories here. */
  folder: string;
  helm(args: string[], input?: string): Promise<string>;
}

function kubeconfigFor(access: ClusterAccess, proxyUrl: string): string {
  const encode = (pem: string | undefined): string | undefined =>
    pem && Buffer.from(pem).toString('base64');
  const name = 'slipway';
  const cluster = {
    server: access.server,
    'certificate-authority-data': encode(access.certificateAuthority),
    'tls-server-name': access.tlsServerName,
    'proxy-url': proxyUrl,
  };
  const user = {
    'client-certificate-data': encode(access.clientCertificate),
    'client-key-data': encode(access.clientKey),
    token: access.token,
  };
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
}

function environmentFor(folder: string): Record<string, string | undefined> {
  return {
    ...Object.fromEntries(OVERRIDES.map((name) => [name, undefined])),
    KUBECONFIG: join(folder, 'kubeconfig'),
    KUBECACHEDIR: join(folder, 'discovery'),
    HELM_REPOSITORY_CONFIG: join(folder, 'repositories.yaml'),
    HELM_REPOSITORY_CACHE: folder,
    HELM_DRIVER: 'secret',
    // With this set, helm would print the values.
    HELM_DEBUG: undefined,
  };
}

export async function withHelm(
  { access, dialer, toolbox }: HelmTarget,
  activity: Activity,
  work: (workspace: Workspace) => Promise<void>,
): Promise<void> {
  // Helm uses Slipway's route, even through a jump host. HTTPS_PROXY applies only to its downloads.
  const proxy = await startLoopbackProxy(dialer, addressOf(new URL(access.server)));
  activity.conceal(proxy.password);
  let folder: string | undefined;
  try {
    folder = await makeSecretFolder('slipway-helm-');
    await writeFile(join(folder, 'kubeconfig'), kubeconfigFor(access, proxy.url), { mode: 0o600 });
    const options = { env: environmentFor(folder), cwd: folder, timeoutMs: 15 * MINUTE };
    await work({
      folder,
      helm: (args, input) => toolbox.run(HELM, args, { ...options, input }, activity),
    });
  } catch (error) {
    // Helm sees only a "Bad Gateway" from its proxy, so report the real cause.
    throw error instanceof ToolError ? (proxy.failure ?? error) : error;
  } finally {
    proxy.close();
    if (folder) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
