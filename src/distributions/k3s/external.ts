/** Joins a k3s cluster that was created elsewhere. */
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { ClusterNode, JoinCredentials, PlannedCluster } from '../distribution';
import { externalK3sConfig, SECRETS_ENCRYPTION } from './config';
import { concealToken, startWith } from './service';

/** k3s compares a server's settings with the cluster's before it stores anything. */
function lacksEncryption(error: unknown, { k3s }: ClusterSpec): boolean {
  if (SECRETS_ENCRYPTION in k3s.config || !(error instanceof SlipwayError)) return false;
  return error.evidence?.includes(`configuration mismatched: ${SECRETS_ENCRYPTION}`) ?? false;
}

export async function joinExternal(
  { spec }: PlannedCluster,
  node: ClusterNode,
  { server, token }: JoinCredentials,
  activity: Activity,
): Promise<void> {
  const joining = { server, token: token.trim() };
  concealToken(joining.token, activity);
  try {
    await startWith(node, externalK3sConfig(spec, node.machine, joining), activity);
  } catch (error) {
    if (!lacksEncryption(error, spec)) throw error;
    activity.log('The cluster encrypts its Secrets, so this server will too.');
    const encrypting = { ...joining, [SECRETS_ENCRYPTION]: true };
    await startWith(node, externalK3sConfig(spec, node.machine, encrypting), activity);
  }
}
