/** One plan, from when it is shown until its outcome. It does not depend on any view. */
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Plan } from '../../engine/model/plan';
import { isBootIsoOf } from '../../machines/bootIso';
import { confirmationOf, isConfirmedBy, type Confirmation } from '../../operations/confirmation';
import type { Operation } from '../../operations/operation';
import type { ClusterStatus } from '../../operations/status/status';
import type { Resources } from '../../proxmox/cluster';
import { groupBy } from '../../support/collections';
import { MINUTE } from '../../support/wait';
import type { ClusterRun } from './clusterRun';
import type { Target } from './target';
import type { KubeconfigView, Stage } from './types';

/** A plan older than this is recomputed before it runs. */
const PLAN_LIFE = 2 * MINUTE;

export interface Proposal {
  operation: Operation;
  target: Target;
  plan: Plan;
  /** If there are errors, the plan is shown only for its setup instructions. */
  errors: string[];
  warnings: string[];
  /** The resources at the time of planning. */
  resources: Resources;
}

export interface JobState {
  run?: ClusterRun;
  /** What is being waited for, outside the run. */
  busy?: string;
  /** Why a plan is shown again, or what went wrong outside the steps. */
  notice?: string;
  health?: ClusterStatus;
  checkedAt?: Date;
  /** The spec or the cluster may have changed since the plan. */
  isOutdated?: boolean;
  kubeconfig?: KubeconfigView;
}

interface Approval {
  planId: number;
  typedName: string;
  deleteData?: boolean;
}

let jobsMade = 0;

export class ClusterJob extends EventEmitter<{ change: [] }> {
  readonly id = ++jobsMade;
  state: Readonly<JobState> = {};
  private readonly plannedAt = Date.now();

  constructor(readonly proposal: Proposal) {
    super();
  }

  get stage(): Stage {
    const { run } = this.state;
    if (this.proposal.errors.length > 0) return 'refused';
    if (!run) return this.proposal.plan.changes.length > 0 ? 'plan' : 'done';
    return run.state === 'running' || run.state === 'done' ? run.state : 'stopped';
  }

  get isBusy(): boolean {
    return this.stage === 'running' || this.state.busy !== undefined;
  }

  get confirmation(): Confirmation {
    return confirmationOf(this.proposal.operation, this.proposal.plan);
  }

  get needsName(): boolean {
    return this.confirmation.question === 'name';
  }

  /** The cluster, or the one machine that the operation is about. */
  get subject(): string {
    const { operation, plan } = this.proposal;
    return operation.machine ?? plan.cluster;
  }

  /** The operation that completes an interrupted run. */
  get remainder(): Operation {
    const { operation } = this.proposal;
    return operation.remainder?.(this.state.run?.deletedMachines ?? []) ?? operation;
  }

  update(changes: JobState): void {
    this.state = { ...this.state, ...changes };
    this.emit('change');
  }

  async busyWith<T>(busy: string, work: () => Promise<T>): Promise<T> {
    this.update({ busy });
    try {
      return await work();
    } finally {
      this.update({ busy: undefined });
    }
  }

  /** An approval is valid only for the plan that was on the screen. */
  isApprovedBy({ planId, typedName, deleteData }: Approval): boolean {
    if (planId !== this.id || this.stage !== 'plan' || this.isBusy) return false;
    if (this.confirmation.dataLoss && deleteData !== true) return false;
    return !this.needsName || isConfirmedBy(this.confirmation, typedName);
  }

  /** Whether the plan can still run unchanged with the current spec. */
  isFreshFor(target: Target): boolean {
    return this.isFor(target) && Date.now() - this.plannedAt < PLAN_LIFE;
  }

  /** Whether a newer plan does exactly what this one showed. */
  isSameAs({ proposal }: ClusterJob): boolean {
    const { plan, warnings } = this.proposal;
    return (
      this.isFor(proposal.target) &&
      isDeepStrictEqual(proposal.plan.changes, plan.changes) &&
      isDeepStrictEqual(proposal.plan.dataLoss, plan.dataLoss) &&
      proposal.warnings.every((warning) => warnings.includes(warning))
    );
  }

  /** Whether a newer plan only finishes this one. Deleting a machine is always confirmed again. */
  isFinishedBy(next: ClusterJob): boolean {
    const { cluster } = this.proposal.plan;
    const approved = groupBy(this.proposal.plan.changes, ({ target }) => target);
    const isApproved = next.proposal.plan.changes.every(({ target, action, effect }) => {
      // An interrupted run may leave behind an ISO that it would have deleted.
      if (action === 'delete' && isBootIsoOf(cluster, target)) return true;
      return approved.get(target)?.some((earlier) => {
        if (earlier.action === 'create') return action !== 'delete';
        return earlier.action === action && (effect !== 'restart' || earlier.effect === effect);
      });
    });
    return isApproved && !next.needsName && this.isFor(next.proposal.target);
  }

  private isFor({ connection, file }: Target): boolean {
    const { target } = this.proposal;
    return connection.id === target.connection.id && isDeepStrictEqual(file.spec, target.file.spec);
  }
}
