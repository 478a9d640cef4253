/** Manages etcd members through a control plane's JSON gateway, which needs no etcdctl. */
import { z } from 'zod';
import type { Shell } from '../../machines/shell';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';

const PKI = '/etc/kubernetes/pki/etcd';

export function gatewayCall(path: string, body: object, host = '127.0.0.1'): string[] {
  return [
    ...['curl', '-sS', '--cacert', `${PKI}/ca.crt`],
    ...['--cert', `${PKI}/healthcheck-client.crt`, '--key', `${PKI}/healthcheck-client.key`],
    ...['--data', JSON.stringify(body), `https://${host}:2379/v3/${path}`],
  ];
}

// A member that was added, and has never started, has no name.
const listSchema = z.object({
  members: z.array(z.object({ ID: z.string(), name: z.string().optional() })),
});

async function call(shell: Shell, action: string, body: object, at?: string): Promise<string> {
  const command = [...gatewayCall(`cluster/member/${action}`, body, at), '--max-time', '15'];
  const { stdout, stderr } = await shell.attempt(command);
  return stdout + stderr;
}

function membersIn(reply: string): z.infer<typeof listSchema>['members'] | undefined {
  try {
    return listSchema.parse(JSON.parse(reply)).members;
  } catch {
    return undefined;
  }
}

export async function listEtcdMembers(shell: Shell, at?: string): Promise<string[]> {
  const reply = await call(shell, 'list', {}, at);
  const members = membersIn(reply);
  if (members) return members.map(({ ID, name }) => name ?? BigInt(ID).toString(16));
  throw new SlipwayError(`Cannot list the etcd members from ${shell.machine}.`, {
    evidence: reply,
    hint: `See etcd's log under /var/log/pods on ${at ?? shell.machine}.`,
  });
}

/** etcd refuses a removal that would break quorum, and any removal just after another change. */
export function removeEtcdMember(
  survivor: Shell,
  name: string,
  activity: Activity,
  at?: string,
): Promise<void> {
  const wait = {
    what: `etcd on ${survivor.machine} to remove the member ${name}`,
    timeoutMs: 2 * MINUTE,
    hint: 'Check that the other control planes are healthy, then apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    const reply = await call(survivor, 'list', {}, at);
    const members = membersIn(reply);
    if (!members) return new NotYet(reply);
    const member = members.find((candidate) => candidate.name === name);
    return member && new NotYet(await call(survivor, 'remove', { ID: member.ID }, at));
  });
}
