/** An SSH connection to one of a cluster's machines, checked against the host key in its record. */
import { discoverCluster } from '../../engine/observe/clusterAccess';
import { NoSuchGuestError, readRunningGuest } from '../../machines/access/guest';
import { connectGuest } from '../../machines/access/guestSsh';
import type { Session } from '../../machines/access/session';
import type { SshSession } from '../../net/ssh';
import type { ClusterIdentity } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';

/** The caller closes it. */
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
    if (doubt) throw new SlipwayError(`No SSH to ${name}, since ${doubt.reason}.`);
    const names = machines.map(({ record }) => record.name);
    throw new NoSuchGuestError(`${cluster.name} has no machine ${JSON.stringify(name)}.`, {
      hint: names.length > 0 ? `Name ${listInWords(names, 'or')}.` : 'Apply its spec first.',
    });
  }
  const { ssh, secretsId, cluster: recorded } = machine.record;
  if (!ssh && secretsId) {
    throw new SlipwayError(
      `${name} runs ${recorded.distribution}, which has no SSH and no shell.`,
      {
        code: 'guest-ssh',
        hint: [
          "Use its maker's own client, or ",
          { action: 'logs', machine: name },
          ' for its log.',
        ],
      },
    );
  }
  if (!ssh) {
    throw new SlipwayError(`${name} has no SSH login yet.`, {
      code: 'guest-ssh',
      hint: 'Apply its spec to finish setting it up.',
    });
  }
  const guest = await readRunningGuest(session, machine.ref, signal);
  return (await connectGuest(session, guest, { signal })).ssh;
}
