/** A control plane's machine config holds all of the cluster's secrets. */
import { parse } from 'yaml';
import { z } from 'zod';
import type { GuestHandle } from '../../machines/system';
import type { Activity } from '../../support/activity';
import { digestOf, toYaml } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { ToolError } from '../../tools/program';
import { refusalOf } from './generate';
import { open } from './talosconfig';
import { talosctl, withNode } from './talosctl';

export const GET_CONFIG_ARGUMENTS = ['get', 'machineconfig', 'v1alpha1', '--output=yaml'];

const contextsSchema = z.object({ contexts: z.record(z.string(), z.unknown()) });
const credentialsSchema = z.object({ ca: z.string(), crt: z.string(), key: z.string() });
const resourceSchema = z.object({ spec: z.string() });

/** Finds the context with the cluster's CA, whatever its name. Only its credentials are used. */
async function talosconfigFor(
  { workstation, record }: GuestHandle,
  file: string | undefined,
): Promise<string> {
  const { name } = record.cluster;
  const env = { ...workstation.env, TALOSCONFIG: file ?? workstation.env.TALOSCONFIG };
  const { path, bytes, document } = await open({ ...workstation, env });
  const { contexts = {} } = contextsSchema.safeParse(document.toJS()).data ?? {};
  // The secrets' ID is the digest of the same CA.
  const credentials = [contexts[name], ...Object.values(contexts)]
    .flatMap((context) => credentialsSchema.safeParse(context).data ?? [])
    .find(({ ca }) => digestOf(ca) === record.secretsId);
  if (credentials) return toYaml({ context: name, contexts: { [name]: credentials } });
  const fault = bytes.length > 0 ? `has no context for ${name}` : 'is missing or empty';
  throw new SlipwayError(`The talosconfig ${path} ${fault}.`, {
    hint: "Set --talosconfig or TALOSCONFIG to the talosconfig of one of the cluster's administrators.",
  });
}

/** A parser's error would quote the text, which is secret. */
function configIn(output: string, machine: string): string {
  try {
    return resourceSchema.parse(parse(output, { logLevel: 'error' })).spec;
  } catch {
    throw new SlipwayError(`talosctl printed no machine config for ${machine}.`);
  }
}

export async function secretsFromConfig(
  { workstation, record }: GuestHandle,
  config: string,
  activity: Activity,
): Promise<string> {
  const call = {
    version: record.cluster.version,
    args: ['gen', 'secrets', '--from-controlplane-config=machine.yaml', '--output-file=-'],
    files: { 'machine.yaml': config },
  };
  return talosctl(workstation, call, activity).catch((error: unknown) => {
    if (!(error instanceof ToolError)) throw error;
    throw new SlipwayError(
      `talosctl cannot read the config of ${record.name}: ${refusalOf(error)}`,
    );
  });
}

export async function recoverSecrets(
  controlPlane: GuestHandle,
  file: string | undefined,
  activity: Activity,
): Promise<string> {
  const talosconfig = await talosconfigFor(controlPlane, file);
  const output = await withNode(controlPlane, activity, (call) => call(...GET_CONFIG_ARGUMENTS), {
    talosconfig,
  });
  return secretsFromConfig(controlPlane, configIn(output, controlPlane.record.name), activity);
}
