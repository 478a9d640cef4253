import type { BootInputs, Workstation } from '../machines/system';
import type { Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { PlannedCluster } from './distribution';

/**
 * For a cluster that is started by a bootstrap machine. The control planes boot after that machine,
 * and `init` waits for the bootstrap to finish. Then the machine is deleted, and the workers boot.
 */
export interface BootstrapMachine {
  /** Runs before any machine is created, so that invalid settings fail early. */
  prepare(cluster: PlannedCluster, bootInputs: BootInputs): Promise<void>;
  /** Finds the problems that prevent resuming an unfinished installation. */
  checkResuming(
    cluster: PlannedCluster,
    workstation: Workstation,
    activity: Activity,
  ): Promise<Problem[]>;
}
