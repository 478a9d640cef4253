/** Without quorum, Proxmox still serves reads but refuses every change. */
import type { Resources } from '../../proxmox/cluster';
import type { Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'proxmox-quorum' });

export const QUORUM_HINT =
  'Bring enough hosts back online, and check quorum with `pvecm status` on one of them.';

/** `isQuorate` is undefined when the Proxmox user lacks permission to read it. */
export function checkQuorum(
  isQuorate: boolean | undefined,
  { hosts }: Resources,
  wouldChange: boolean,
): Problem[] {
  const offline = hosts.filter((host) => !host.online).map((host) => host.name);
  const missing = offline.length > 0 ? ` Offline: ${listInWords(offline)}.` : '';
  if (isQuorate === false) {
    const message = `Proxmox has no quorum, so it refuses every change.${missing} ${QUORUM_HINT}`;
    return [(wouldChange ? error : warning)([], message)];
  }
  // A QDevice may still provide quorum, so this is only a warning.
  if (isQuorate || !wouldChange || offline.length * 2 < hosts.length) return [];
  const message = `Proxmox may have no quorum. To check quorum, the Proxmox user or token needs Sys.Audit on /.${missing} ${QUORUM_HINT}`;
  return [warning([], message)];
}
