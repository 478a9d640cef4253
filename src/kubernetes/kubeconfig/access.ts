import path from 'node:path';
import { SlipwayError } from '../../support/errors';
import { formatBytes, listInWords, MIB } from '../../support/format';
import { isGarbled, whyGarbled } from '../../support/text';
import { KubeconfigDocument, type Kind } from './document';
import { otherExtensions } from './marker';
import { isSettings, type Settings } from './parse';
import { readTextFile } from './storage';
import { KubeconfigView } from './view';

/** How to reach one cluster and log in. Certificates and keys are PEM. */
export interface ClusterAccess {
  server: string;
  certificateAuthority?: string;
  clientCertificate?: string;
  clientKey?: string;
  token?: string;
  tlsServerName?: string;
  proxyUrl?: string;
  namespace?: string;
  /** The other keys in the user's own file, under kubectl's names. Never taken from a guest. */
  otherClusterSettings?: Settings;
  otherUserSettings?: Settings;
  extensions?: Record<Kind, Settings[]>;
}

type Selection = Record<'cluster' | 'user' | 'context', Settings>;

const MAX_GUEST_LENGTH = MIB;
const BASE64 = /^[A-Za-z\d+/\r\n]+={0,2}$/;
const PEM_KEYS = ['certificate-authority', 'client-certificate', 'client-key'];
const RUN_OR_READ_LOCALLY = ['exec', 'auth-provider', 'tokenFile', ...PEM_KEYS];
const NOT_CARRIED_AS_THEY_ARE = [
  ...PEM_KEYS.flatMap((key) => [key, `${key}-data`]),
  ...['server', 'tls-server-name', 'proxy-url', 'token', 'extensions'],
];

/** Reads only the address and embedded credentials, because a guest is not trusted with more. */
export function readGuestKubeconfig(text: string, source: string): ClusterAccess {
  if (text.length > MAX_GUEST_LENGTH) {
    throw unusable(source, `it is larger than ${formatBytes(MAX_GUEST_LENGTH)}`);
  }
  const selection = selectContext(text, source);
  const refused = RUN_OR_READ_LOCALLY.filter(
    (key) => selection.cluster[key] || selection.user[key],
  );
  if (refused.length > 0) {
    throw new SlipwayError(`Slipway rejected ${source}, because it uses ${listInWords(refused)}.`, {
      hint:
        'A kubeconfig from a guest is not allowed to run programs or read files on your computer. ' +
        'If you trust it, copy it to this computer and merge it as a file.',
    });
  }
  const access = embeddedAccess(selection, source);
  if (!/^https:\/\//i.test(access.server)) throw unusable(source, 'its server is not an https URL');
  if (!access.token && !(access.clientCertificate && access.clientKey)) {
    throw unusable(source, 'it has neither a token nor a client certificate with its key');
  }
  return access;
}

/** Reads the given or current context of a user's file, and embeds its certificates. */
export async function readKubeconfigFile(file: string, context?: string): Promise<ClusterAccess> {
  const text = await readTextFile(file);
  if (text === undefined) {
    throw new SlipwayError(`The file ${file} does not exist.`, { hint: 'Check the path.' });
  }
  const selection = selectContext(text, file, context);
  const { cluster, user } = selection;
  const access = embeddedAccess(selection, file);
  const folder = path.dirname(file);

  async function readNamed(settings: Settings, key: string): Promise<string | undefined> {
    const name = textOf(settings[key]);
    if (name === undefined) return undefined;
    const pem = await readTextFile(path.resolve(folder, name));
    if (pem === undefined) throw unusable(file, `its ${key} file, ${name}, does not exist`);
    if (isGarbled(pem)) throw unusable(file, `its ${key} file, ${name}, ${whyGarbled(pem)}`);
    return pem;
  }

  return {
    ...access,
    certificateAuthority:
      access.certificateAuthority ?? (await readNamed(cluster, 'certificate-authority')),
    clientCertificate: access.clientCertificate ?? (await readNamed(user, 'client-certificate')),
    clientKey: access.clientKey ?? (await readNamed(user, 'client-key')),
    proxyUrl: textOf(cluster['proxy-url']),
    otherClusterSettings: otherSettings(cluster),
    otherUserSettings: withAbsolutePaths(otherSettings(user), folder),
    extensions: {
      cluster: otherExtensions(cluster),
      user: otherExtensions(user),
      context: otherExtensions(selection.context),
    },
  };
}

function selectContext(text: string, source: string, chosen?: string): Selection {
  const view = new KubeconfigView([new KubeconfigDocument(source, text)]);
  const contexts = view.all('context');
  if (contexts.length === 0) throw unusable(source, 'it has no context');
  const name =
    chosen ?? view.currentContext ?? (contexts.length === 1 ? contexts[0]?.name : undefined);
  if (name === undefined) throw unusable(source, 'it has several contexts and no current-context');

  function settingsOf(kind: keyof Selection, entryName: unknown): Settings {
    const entry = view.find(kind, entryName);
    if (!entry) throw unusable(source, `it has no ${kind} ${JSON.stringify(entryName ?? '')}`);
    return entry.settings;
  }

  const context = settingsOf('context', name);
  const user = context.user ? settingsOf('user', context.user) : {};
  return { context, user, cluster: settingsOf('cluster', context.cluster) };
}

function embeddedAccess({ cluster, user, context }: Selection, source: string): ClusterAccess {
  function decodePem(settings: Settings, key: string): string | undefined {
    const data = textOf(settings[key]);
    if (data === undefined) return undefined;
    const pem = Buffer.from(data, 'base64').toString();
    if (BASE64.test(data) && pem.includes('-----BEGIN ') && pem.includes('-----END ')) return pem;
    throw unusable(source, `its ${key} is not base64-encoded PEM`);
  }

  const server = textOf(cluster.server);
  if (server === undefined) throw unusable(source, 'its cluster has no server');
  return {
    server,
    certificateAuthority: decodePem(cluster, 'certificate-authority-data'),
    clientCertificate: decodePem(user, 'client-certificate-data'),
    clientKey: decodePem(user, 'client-key-data'),
    token: textOf(user.token),
    tlsServerName: textOf(cluster['tls-server-name']),
    namespace: textOf(context.namespace),
  };
}

function otherSettings(settings: Settings): Settings {
  const others = Object.entries(settings).filter(
    ([key, value]) => !NOT_CARRIED_AS_THEY_ARE.includes(key) && value !== false && value !== null,
  );
  return Object.fromEntries(others);
}

function withAbsolutePaths(user: Settings, folder: string): Settings {
  const resolved = { ...user };
  const tokenFile = textOf(user.tokenFile);
  if (tokenFile) resolved.tokenFile = path.resolve(folder, tokenFile);
  if (isSettings(user.exec)) {
    const command = textOf(user.exec.command) ?? '';
    // A bare command is looked up on PATH.
    const isPath = path.basename(command) !== command;
    if (isPath) resolved.exec = { ...user.exec, command: path.resolve(folder, command) };
  }
  return resolved;
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value.trim() !== '' ? value.trim() : undefined;
}

function unusable(source: string, reason: string): SlipwayError {
  return new SlipwayError(`Cannot use ${source} as a kubeconfig: ${reason}.`, {
    hint: 'Run "kubectl config view --minify --flatten" to print a complete kubeconfig.',
  });
}
