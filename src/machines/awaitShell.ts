import { UnreachableError } from '../net/dialer';
import { HostKeyMismatchError, SshAuthenticationError, SshConnectionLostError } from '../net/ssh';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { MINUTE, NotYet, SECOND, waitFor } from '../support/wait';
import type { Shell } from './shell';

// While cloud-init runs, sshd may briefly present another host key or reject our user.
const SETTLING_TIME = 45 * SECOND;

export function explainRefusal(machine: string, error: SlipwayError): SlipwayError {
  if (error instanceof HostKeyMismatchError) {
    return new SlipwayError(`A different machine responds at the address of ${machine}.`, {
      code: error.code,
      evidence: error.message,
      hint: 'Free that address, or destroy the cluster and give it other addresses.',
    });
  }
  return new SlipwayError(`${machine} does not accept this computer's SSH key.`, {
    code: error.code,
    evidence: error.message,
    hint: 'To install the key, apply the spec while the machine is running. Or add the private key for one of `ssh.authorizedKeys` to ssh-agent or ~/.ssh.',
  });
}

/** Runs `work` as soon as a booting machine accepts SSH, and again if the connection breaks. */
export function onceReachable<T>(
  shell: Shell,
  activity: Activity,
  work: () => Promise<T>,
): Promise<T> {
  let firstRefusal: number | undefined;
  const wait = {
    what: `${shell.machine} to respond to SSH`,
    code: 'no-answer' as const,
    timeoutMs: 10 * MINUTE,
    hint: 'Check the console of the machine. If this computer cannot reach its network, set a jump host or a guest proxy and apply again. If the bridge, VLAN or gateway is wrong, correct the spec and apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    try {
      await shell.run(['true']).catch((error: unknown) => {
        // pam_nologin rejects users until the system has booted.
        if (isStillBooting(error)) throw new SshConnectionLostError('The system is booting.');
        throw error;
      });
      return await work();
    } catch (error) {
      if (error instanceof HostKeyMismatchError || error instanceof SshAuthenticationError) {
        firstRefusal ??= Date.now();
        if (Date.now() - firstRefusal > SETTLING_TIME) throw explainRefusal(shell.machine, error);
        return new NotYet(error.message);
      }
      const isTransient =
        error instanceof UnreachableError || error instanceof SshConnectionLostError;
      if (isTransient) return new NotYet(error.message);
      throw error;
    }
  });
}

function isStillBooting(error: unknown): boolean {
  return error instanceof SlipwayError && /System is booting up/.test(error.evidence ?? '');
}
