import type { BootInputs, Workstation } from '../machines/system';
import type { Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { PlannedCluster } from './distribution';

/**
 * For a cluster that a bootstrap machine starts. The control planes boot after that machine, and
 * `init` waits until it has done its work. Then it is deleted, and the workers boot.
 */
export interface BootstrapMachine {
  /** Runs before any machine is made, so that a fault in the settings costs nothing. */
  prepare(cluster: PlannedCluster, bootInputs: BootInputs): Promise<void>;
  /** What stands in the way of going on with an installation that was begun. */
  checkResuming(
    cluster: PlannedCluster,
    workstation: Workstation,
    activity: Activity,
  ): Promise<Problem[]>;
}
