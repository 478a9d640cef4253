/** SSH to one of our machines, checked against the host key in its record. */
import { withDeadline } from '../../net/deadline';
import {
  connectSsh,
  SshAuthenticationError,
  SshConnectionLostError,
  type SshSession,
} from '../../net/ssh';
import type { SshOptions } from '../../net/sshLink';
import { resolveSshServer } from '../../net/sshServer';
import { withUserKeys } from '../../net/userKeys';
import { SlipwayError } from '../../support/errors';
import { DeadlineError, SECOND } from '../../support/wait';
import { addressOf, type MachineRecord } from '../record';
import { readSshKey } from './home';
import type { Session } from './session';

const PROBE_TIMEOUT_MS = 10 * SECOND;

/** The options for logging in with only Slipway's own key. */
async function optionsFor(
  { settings, guestDialer: dialer }: Session,
  record: MachineRecord,
  signal: AbortSignal | undefined,
): Promise<SshOptions> {
  const { name, ssh } = record;
  if (!ssh) {
    throw new SlipwayError(`${name} has no SSH access.`, {
      hint: 'Apply its spec to finish setting it up.',
    });
  }
  const privateKeys = [(await readSshKey(settings.home)) ?? []].flat();
  const host = addressOf(record);
  return { dialer, host, hostKeys: [ssh.hostKey], user: ssh.user, privateKeys, signal };
}

/** Since 9.8, sshd blocks an address after a few failed logins, so never try without a key. */
async function connectWithAny(options: SshOptions): Promise<SshSession> {
  const { host, user, privateKeys, agentSocket } = options;
  if (privateKeys.length > 0 || agentSocket) return connectSsh(options);
  throw new SshAuthenticationError(`This computer has no SSH key that ${user}@${host} accepts.`, {
    hint: "Apply the cluster's spec, which installs this computer's key.",
  });
}

/** On another computer, the user's own keys work if `ssh.authorizedKeys` lists one of them. */
async function connectAsUser(
  { settings: { route } }: Session,
  record: MachineRecord,
  options: SshOptions,
): Promise<SshSession> {
  const target = { host: options.host, port: 22, user: options.user };
  const { keyFiles, agentSocket } = await resolveSshServer(target, route);
  // A machine rejects every key during its first boot, so do not ask for a passphrase then.
  const asking = record.stage === 'created' ? { ...route, askPassphrase: undefined } : route;
  return withUserKeys(keyFiles, asking, (privateKeys) =>
    connectWithAny({ ...options, privateKeys, agentSocket }),
  );
}

export async function connectMachine(
  session: Session,
  record: MachineRecord,
  signal: AbortSignal | undefined,
): Promise<SshSession> {
  const options = await optionsFor(session, record, signal);
  const { agentSocket } = session.settings.route;
  return connectWithAny({ ...options, agentSocket }).catch((error: unknown) => {
    if (!(error instanceof SshAuthenticationError)) throw error;
    return connectAsUser(session, record, options);
  });
}

/** Logs in and out again, and returns which key was accepted. */
export async function tryLogin(
  session: Session,
  record: MachineRecord,
  signal: AbortSignal | undefined,
): Promise<'own-key' | 'user-key'> {
  const options = await optionsFor(session, record, signal);
  const timeoutError = (): Error => new DeadlineError(`${record.name} does not respond to SSH.`);
  try {
    await withDeadline({ timeoutMs: PROBE_TIMEOUT_MS, timeoutError, signal }, async (abandoned) =>
      (await connectWithAny({ ...options, signal: abandoned })).close(),
    );
    return 'own-key';
  } catch (error) {
    if (!(error instanceof SshAuthenticationError)) throw error;
    (await connectAsUser(session, record, options)).close();
    return 'user-key';
  }
}

/** Whether sshd rejected the key, or hung up, as it does after several failed logins. */
export function isTurnedAway(error: unknown): boolean {
  return error instanceof SshAuthenticationError || error instanceof SshConnectionLostError;
}
