import type { KubernetesApi } from '../../../kubernetes/api';
import type { GuestHandle } from '../../../machines/system';
import type { Activity } from '../../../support/activity';
import type { ClusterScope, MatchedMachine } from '../../model/machines';

/** The inputs for reading one machine's current settings. */
export interface ReadJob {
  scope: ClusterScope;
  desired: MatchedMachine;
  guest: GuestHandle;
  api: () => Promise<KubernetesApi>;
  activity: Activity;
}
