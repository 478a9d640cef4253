/** Notice rows that explain why a connection shows nothing or too little, and offer a fix. */
import type { Resources } from '../../proxmox/cluster';
import { ProxmoxError } from '../../proxmox/errors';
import { describeError, isCancellation, messageOf, SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import { LoginLostError, LoginNotLoadedError } from '../connections/store';
import type { NoticeNode } from './nodes';

/** A `transient` failure may clear by itself. The other kinds need action from the user. */
type FailureKind = 'certificate' | 'login' | 'unanswered' | 'transient';

export function failureKindOf(error: unknown): FailureKind {
  // Only certificate errors have a fingerprint. Importing their class would load the TLS library.
  if (error instanceof SlipwayError && 'fingerprint' in error) return 'certificate';
  if (error instanceof LoginLostError) return 'login';
  if (error instanceof ProxmoxError && error.status === 401) return 'login';
  return isCancellation(error) ? 'unanswered' : 'transient';
}

export function failureNotice(error: unknown, on?: Connection): NoticeNode {
  const notice = { kind: 'notice', details: describeError(error) } as const;
  const refresh = { command: 'slipway.refresh' } as const;
  if (error instanceof LoginNotLoadedError) {
    const remedy = { command: 'workbench.action.reloadWindow' } as const;
    return {
      ...notice,
      icon: 'info',
      text: 'Added in another window. Reload this window…',
      remedy,
    };
  }
  switch (failureKindOf(error)) {
    case 'certificate': {
      const remedy = { command: 'slipway.reviewCertificate', on } as const;
      return { ...notice, icon: 'shield', text: 'The certificate has changed. Review it…', remedy };
    }
    case 'login': {
      const remedy = { command: 'slipway.logIn', on } as const;
      return { ...notice, icon: 'key', text: 'The credentials do not work. Log in…', remedy };
    }
    case 'unanswered':
      return { kind: 'notice', icon: 'key', text: 'Not logged in. Enter a code…', remedy: refresh };
    case 'transient': {
      const icon = error instanceof ProxmoxError || !on ? 'error' : 'debug-disconnect';
      return { ...notice, icon, text: messageOf(error), remedy: refresh };
    }
  }
}

/** Proxmox lists its hosts to every user, but reports their usage only with Sys.Audit. */
export function privilegeNotices(
  { hosts, guests, storages }: Resources,
  on: Connection,
): NoticeNode[] {
  const lacksFigures = hosts.some((host) => host.online && host.memoryBytes === 0);
  // Every host has a storage, so a user who sees none lacks privileges.
  const missing = [
    lacksFigures && 'Sys.Audit',
    guests.length === 0 && (lacksFigures || storages.length === 0) && 'VM.Audit',
    storages.length === 0 && 'Datastore.Audit',
  ].filter(Boolean);
  if (missing.length === 0) return [];
  const details = [
    `The Proxmox user or token seems to lack ${missing.join(', ')}, so this view may be incomplete.`,
    'Assign it a role such as PVEAuditor under Datacenter > Permissions. A token with privilege separation needs its own roles.',
  ].join('\n');
  const remedy = { command: 'slipway.showTokenCommands', on } as const;
  const text = `Missing privileges: ${missing.join(', ')}`;
  return [{ kind: 'notice', icon: 'warning', text, details, remedy }];
}
