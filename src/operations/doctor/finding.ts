import type { UnlistedStorage } from '../../engine/observe/files';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Resources, Version } from '../../proxmox/cluster';
import { isForbidden } from '../../proxmox/errors';
import type { Permissions } from '../../proxmox/permissions';
import { asSlipwayError, isCancellation, messageOf } from '../../support/errors';

/** `warning`: a feature will not work. `failed`: Slipway cannot work, or an assumption is wrong. */
export type Verdict = 'ok' | 'warning' | 'failed' | 'skipped';

export interface Finding {
  check: string;
  verdict: Verdict;
  summary: string;
  evidence?: string;
  hint?: string;
  /** The names and types of a reply's fields, without their values. */
  shape?: string;
}

/** The facts that the first checks read, and that the remaining checks share. */
export interface DoctorContext {
  client: ProxmoxClient;
  version: Version;
  permissions: Permissions;
  resources: Resources;
  unlistedStorages: UnlistedStorage[];
  signal: AbortSignal | undefined;
}

export function findingOf(check: string, verdict: Verdict, error: unknown): Finding {
  if (isCancellation(error)) throw error;
  const { hint, evidence } = asSlipwayError(error);
  return { check, verdict, summary: messageOf(error), evidence, hint };
}

/** Turns an error into a finding, so that one failed check does not stop the others. */
export async function attempt(
  check: string,
  work: () => Promise<Omit<Finding, 'check'>>,
): Promise<Finding> {
  try {
    return { check, ...(await work()) };
  } catch (error) {
    return findingOf(check, isForbidden(error) ? 'skipped' : 'failed', error);
  }
}
