/** Wraps `talosctl gen`. Nothing here is downloaded or stored, so a plan can use it too. */
import type { Workstation } from '../../machines/system';
import { registryMirrors } from '../../spec/mirrors';
import type { RawConfig, Role } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { toYaml } from '../../support/config';
import type { ToolError } from '../../tools/program';
import type { PlannedCluster } from '../distribution';
import { configShape, generateArguments, talosctl } from './talosctl';

export interface Images {
  installer?: string;
  /** A Kubernetes release. By default, talosctl chooses it. */
  kubernetes?: string;
}

export interface ConfigInputs {
  role: Role;
  secrets: string;
  images: Images;
  patches: RawConfig[];
}

const UNKNOWN_KEYS = 'unknown keys found during decoding:';

export function generateSecrets(
  workstation: Workstation,
  version: string,
  activity: Activity,
): Promise<string> {
  const args = ['gen', 'secrets', `--talos-version=${configShape(version)}`, '--output-file=-'];
  return talosctl(workstation, { version, args }, activity);
}

function options({ spec: { api, mirrors } }: PlannedCluster, images: Images): string[] {
  return [
    '--with-docs=false',
    '--with-examples=false',
    ...(images.installer ? [`--install-image=${images.installer}`] : []),
    ...(images.kubernetes ? [`--kubernetes-version=${images.kubernetes.slice(1)}`] : []),
    ...(api.hostname ? [`--additional-sans=${api.hostname}`] : []),
    ...Object.entries(registryMirrors(mirrors)).map(
      ([name, url]) => `--registry-mirror=${name}=${url}`,
    ),
  ];
}

/** Rejects with a `ToolError` when talosctl does not accept the config. */
export async function generateConfig(
  cluster: PlannedCluster,
  { role, secrets, images, patches }: ConfigInputs,
  workstation: Workstation,
  activity: Activity,
): Promise<string> {
  const { spec, version, plannedApiAddress = '' } = cluster;
  const patchFiles = patches.map((patch, index) => [`patch-${index}.yaml`, toYaml(patch)] as const);
  // `--config-patch` would patch the other role's config too, where a key to delete may be missing.
  const [type, patchFlag] =
    role === 'control-plane'
      ? ['controlplane', '--config-patch-control-plane']
      : ['worker', '--config-patch-worker'];
  const args = [
    ...generateArguments(spec.name, version, plannedApiAddress, type),
    ...options(cluster, images),
    ...patchFiles.map(([name]) => `${patchFlag}=@${name}`),
  ];
  const files = { 'secrets.yaml': secrets, ...Object.fromEntries(patchFiles) };
  const config = await talosctl(workstation, { version, args, files }, activity);

  // `gen config` does not detect patches that contradict each other.
  const validation = {
    version,
    args: ['validate', '--mode=cloud', '--config=machine.yaml'],
    files: { 'machine.yaml': config },
  };
  await talosctl(workstation, validation, activity);
  return config;
}

function splitAtUnknownKeys(text: string): [reason: string, yaml?: string] {
  // Evidence is the end of the output, so a long list has lost its heading and begins indented.
  if (/^ {2}/.test(text)) return [UNKNOWN_KEYS, text];
  const [before = '', yaml] = text.split(UNKNOWN_KEYS);
  return yaml === undefined ? [text] : [before + UNKNOWN_KEYS, yaml];
}

/** talosctl's reason, on one line. It prints unknown keys with their values, which may be secret. */
export function refusalOf({ evidence, message }: ToolError): string {
  const text = (evidence ?? message).replace('generating PKI and tokens', '');
  const [reason, yaml] = splitAtUnknownKeys(text);
  const keys = yaml?.match(/(?<=^[ -]*)[\w./-]+:(?= |$)/gm) ?? [];
  return [reason, ...keys].join(' ').replace(/\s+/g, ' ').trim();
}
