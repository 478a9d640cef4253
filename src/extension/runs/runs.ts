import { EventEmitter } from 'node:events';
import { SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import type { ClusterRun, MachineProgress } from './clusterRun';

interface Claim {
  connection: Connection;
  cluster: string;
  run?: ClusterRun;
}

/** The clusters that this window is changing. Emits `start` for each run. */
export class Runs extends EventEmitter<{ start: [ClusterRun, Connection] }> {
  private readonly claims = new Set<Claim>();

  /** Allows only one operation at a time on a cluster. */
  async exclusively<T>(
    connection: Connection,
    cluster: string,
    work: (announce: (run: ClusterRun) => void) => Promise<T>,
  ): Promise<T> {
    if (this.claimsOn(connection).some((other) => other.cluster === cluster)) {
      throw new SlipwayError(`Slipway is already working on ${cluster} on ${connection.name}.`, {
        hint: 'Wait for the run to finish, or cancel it.',
      });
    }
    const claim: Claim = { connection, cluster };
    this.claims.add(claim);
    try {
      return await work((run) => {
        claim.run = run;
        this.emit('start', run, connection);
      });
    } finally {
      this.claims.delete(claim);
    }
  }

  clustersOn(connection: Connection): string[] {
    return this.claimsOn(connection).map(({ cluster }) => cluster);
  }

  /** The progress of a guest that a run is working on now. */
  progressOf(connection: Connection, vmid: number): MachineProgress | undefined {
    const running = this.claimsOn(connection).filter(({ run }) => run?.state === 'running');
    return running.map(({ run }) => run?.machine(vmid)).find(Boolean);
  }

  cancelOn(connection: Connection): void {
    for (const { run } of this.claimsOn(connection)) run?.cancel();
  }

  dispose(): void {
    for (const { run } of this.claims) run?.cancel();
  }

  /** Two connections to one address lead to the same clusters. */
  private claimsOn({ endpoint }: Connection): Claim[] {
    return [...this.claims].filter(({ connection }) => connection.endpoint === endpoint);
  }
}
