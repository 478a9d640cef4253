/** Runs talosctl on this computer, isolated from the user's own talosconfig. */
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Workstation, GuestHandle } from '../../machines/system';
import { addressOf, type MachineRecord } from '../../machines/record';
import { startLoopbackProxy } from '../../net/loopbackProxy';
import { minorOf } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { describeError, SlipwayError } from '../../support/errors';
import { makeSecretFolder } from '../../support/secretFolder';
import { MINUTE } from '../../support/wait';
import { ToolError } from '../../tools/program';
import type { ToolNeed } from '../../tools/toolbox';
import { apiUrl } from '../endpoint';
import { readClusterSecrets } from '../keptSecrets';
import { talosSecrets } from './secrets';
import { TALOSCTL } from './tool';

export const TALOS_PORT = 50000;

export function talosctlFor(version: string): ToolNeed {
  return { ...TALOSCTL, version };
}

/** From 1.14 on, most settings have their own documents. The older format still works there. */
export function configShape(version: string): string {
  return minorOf(version) === 'v1.12' ? 'v1.12' : 'v1.13';
}

export interface Call {
  version: string;
  args: string[];
  /** Written to the working folder for this call only, since they hold secrets. */
  files?: Record<string, string | (() => Readable)>;
  env?: Record<string, string>;
  timeoutMs?: number;
}

export interface NodeOptions extends Pick<Call, 'files' | 'timeoutMs'> {
  /** Other ports on that machine that talosctl may connect to. */
  otherPorts?: number[];
  /** Used instead of the talosconfig that is generated from the stored secrets. */
  talosconfig?: string;
}

export async function talosctl(
  workstation: Workstation,
  call: Call,
  activity: Activity,
): Promise<string> {
  const cwd = await makeSecretFolder('slipway-talos-');
  try {
    for (const [name, content] of Object.entries(call.files ?? {})) {
      const data = typeof content === 'string' ? content : content();
      await writeFile(join(cwd, name), data, { mode: 0o600, signal: activity.signal });
    }
    const options = { cwd, env: call.env, timeoutMs: call.timeoutMs ?? 2 * MINUTE };
    return await workstation.toolbox.run(talosctlFor(call.version), call.args, options, activity);
  } finally {
    await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
  }
}

export function generateArguments(
  name: string,
  version: string,
  apiAddress: string,
  type: string,
): string[] {
  return [
    ...['gen', 'config', name, apiUrl(apiAddress)],
    '--with-secrets=secrets.yaml',
    `--talos-version=${configShape(version)}`,
    `--output-types=${type}`,
    '--output=-',
  ];
}

/** The administrator's talosconfig, recreated from the secrets. It has no endpoints. */
export async function adminTalosconfig(
  workstation: Workstation,
  record: MachineRecord,
  activity: Activity,
): Promise<string> {
  const { name, version } = record.cluster;
  if (!record.secretsId) {
    throw new SlipwayError(`${record.name} has not been given its config.`, {
      hint: 'Apply its spec to finish setting it up.',
    });
  }
  const wanted = { cluster: name, id: record.secretsId };
  const secrets = await readClusterSecrets(talosSecrets, workstation, wanted, activity);
  const args = generateArguments(name, version, addressOf(record), 'talosconfig');
  return talosctl(workstation, { version, args, files: { 'secrets.yaml': secrets } }, activity);
}

/** Passes `work` a function that calls one machine's Talos API through Slipway's own route. */
export async function withNode<T>(
  { workstation, record }: GuestHandle,
  activity: Activity,
  work: (call: (...args: string[]) => Promise<string>) => Promise<T>,
  { files, timeoutMs, otherPorts, talosconfig: given }: NodeOptions = {},
): Promise<T> {
  const host = addressOf(record);
  const talosconfig = given ?? (await adminTalosconfig(workstation, record, activity));
  const proxy = await startLoopbackProxy(workstation.dialer, {
    host,
    port: TALOS_PORT,
    otherPorts,
  });
  activity.conceal(proxy.password);
  const env = { HTTPS_PROXY: proxy.url, https_proxy: proxy.url, NO_PROXY: '', no_proxy: '' };
  const target = ['--talosconfig=talosconfig', `--endpoints=${host}`, `--nodes=${host}`];
  try {
    return await work((...args) => {
      const call = {
        version: record.cluster.version,
        args: [...args, ...target],
        files: { ...files, talosconfig },
        env,
        timeoutMs,
      };
      return talosctl(workstation, call, activity).catch((error: unknown) => {
        if (!(error instanceof ToolError && proxy.failure)) throw error;
        // talosctl sees only a "Bad Gateway" from its proxy, so report the real cause.
        throw new ToolError(`Cannot reach the Talos API of ${record.name}.`, {
          code: 'unreachable',
          evidence: describeError(proxy.failure),
          hint: `Check that the machine is running, and that no firewall blocks port ${TALOS_PORT}.`,
        });
      });
    });
  } finally {
    proxy.close();
  }
}
