/** Joins a kubeadm cluster that was created elsewhere. */
import { pointName } from '../../machines/hostsFile';
import { INTERNAL_DOMAIN } from '../../machines/proxy';
import type { Shell } from '../../machines/shell';
import { isIpv4 } from '../../spec/addresses';
import type { Role } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { JoinSecrets } from './config';

/** `join.token` holds a bootstrap token, or the whole command that kubeadm prints. */
export function parseJoinSecret(secret: string, role: Role, activity: Activity): JoinSecrets {
  const token = /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/.exec(secret)?.[0];
  const caCertHash = /\bsha256:[0-9a-f]{64}\b/.exec(secret)?.[0];
  const certificateKey = /--certificate-key[\s=\\]+([0-9a-f]{64})\b/.exec(secret)?.[1];
  if (!token) {
    throw new SlipwayError('`join.token` does not contain a kubeadm bootstrap token.', {
      hint: 'Put the output of `kubeadm token create --print-join-command` in it.',
    });
  }
  if (role === 'control-plane' && !certificateKey) {
    throw new SlipwayError(
      '`join.token` has no certificate key, which a control-plane node needs to join.',
      {
        hint: 'Add `--certificate-key KEY` to it, with the key from `kubeadm init phase upload-certs --upload-certs`.',
      },
    );
  }
  activity.conceal(token);
  activity.conceal(certificateKey ?? '');
  if (!caCertHash) {
    activity.warn(
      "`join.token` has no CA hash, so the cluster's identity is verified only by the token's signature.",
    );
  }
  return { token, caCertHash, certificateKey };
}

/** A cluster that Slipway created gives new nodes an API name that is not in DNS. */
export async function learnApiName(shell: Shell, server: URL): Promise<void> {
  const url = `${server.origin}/api/v1/namespaces/kube-public/configmaps/cluster-info`;
  const info = await shell.run(['curl', '-ksS', '--max-time', '10', url], {
    hint: `Check that ${shell.machine} can reach \`join.server\`. To correct that key, destroy these machines first.`,
  });
  const name = /server: https:\/\/([a-z0-9.-]+)/.exec(info)?.[1];
  if (!name?.endsWith(`.${INTERNAL_DOMAIN}`)) return;
  const { hostname } = server;
  const resolved = isIpv4(hostname) ? hostname : await shell.run(['getent', 'ahostsv4', hostname]);
  await pointName(shell, name, resolved.split(/\s/)[0] ?? hostname);
}
