/** Opens an SSH connection to a machine, and verifies the host key against its record. */
import { discoverCluster } from '../../engine/observe/clusterAccess';
import { NoSuchGuestError, readRunningGuest } from '../../machines/access/guest';
import { connectGuest } from '../../machines/access/guestSsh';
import type { Session } from '../../machines/access/session';
import type { SshSession } from '../../net/ssh';
import type { ClusterIdentity } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';

/** The caller must close the connection. */
export async function connectToMachine(
  session: Session,
  cluster: ClusterIdentity,
  name: string,
  signal: AbortSignal | undefined,
): Promise<SshSession> {
  const { machines, unverified } = await discoverCluster(session, cluster, signal);
  const machine = machines.find(({ record }) => record.name === name);
  if (!machine) {
    const doubt = unverified.find(({ guest }) => guest.name === name);
    if (doubt)
      throw new SlipwayError(
        `Slipway cannot connect to ${name} over SSH, because ${doubt.reason}.`,
      );
    const names = machines.map(({ record }) => record.name);
    throw new NoSuchGuestError(`${cluster.name} has no machine ${JSON.stringify(name)}.`, {
      hint: names.length > 0 ? `Choose ${listInWords(names, 'or')}.` : 'Apply its spec first.',
    });
  }
  const { ssh, secretsId, cluster: recorded } = machine.record;
  if (!ssh && secretsId) {
    throw new SlipwayError(
      `${name} runs ${recorded.distribution}, which has no SSH and no shell.`,
      {
        code: 'guest-ssh',
        hint: [
          "Use the distribution's own client, or ",
          { action: 'logs', machine: name },
          ' to read its log.',
        ],
      },
    );
  }
  if (!ssh) {
    throw new SlipwayError(`${name} has no SSH access yet.`, {
      code: 'guest-ssh',
      hint: 'Apply the spec to finish setting up the machine.',
    });
  }
  const guest = await readRunningGuest(session, machine.ref, signal);
  return (await connectGuest(session, guest, { signal })).ssh;
}
