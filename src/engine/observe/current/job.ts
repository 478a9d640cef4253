import type { KubernetesApi } from '../../../kubernetes/api';
import type { GuestHandle } from '../../../machines/system';
import type { Activity } from '../../../support/activity';
import type { ClusterScope, MatchedMachine } from '../../model/machines';

/** The reading of one machine. */
export interface ReadJob {
  scope: ClusterScope;
  desired: MatchedMachine;
  guest: GuestHandle;
  api: () => Promise<KubernetesApi>;
  activity: Activity;
}
