/** Reports why an SSH key cannot be installed, and keeps revoked keys from being reinstalled. */
import { sshKeyPath } from '../../machines/access/home';
import { isRevoked, type Revocations } from '../../machines/keyRecord';
import { fingerprintOf } from '../../net/sshKeys';
import type { ClusterSpec, Problem, SpecPath } from '../../spec/model';
import { groupBy } from '../../support/collections';
import { listInWords } from '../../support/format';
import type { ObservedMachine } from '../model/machines';
import type { Obstacle } from '../observe/logins';
import { error, problemsWith, warning } from '../problems';

const privilegeProblems = problemsWith({ code: 'privilege' });

export interface ShutMachine {
  machine: ObservedMachine;
  obstacle: Obstacle;
  /** The plan cannot continue without SSH access to this machine. */
  isNeeded: boolean;
}

function grantPath({ proxmox: { pool } }: ClusterSpec): string {
  return pool ? `/pool/${pool}` : '/vms';
}

function otherWaysIn(home: string): string {
  return `add a key from \`ssh.authorizedKeys\` to ssh-agent or ~/.ssh, or copy ${sshKeyPath(home)} from a computer that has access`;
}

/** A broken machine must not block a takeover of the others, or its own replacement. */
export function checkWaysIn(spec: ClusterSpec, home: string, shut: ShutMachine[]): Problem[] {
  const reasonOf = ({ obstacle }: ShutMachine): string => obstacle.privilege ?? obstacle.fault;
  return [...groupBy(shut, reasonOf)].map(([reason, group]) => {
    const names = listInWords(group.map(({ machine }) => machine.record.name));
    const lack = `This computer has no SSH key that can log in to ${names}.`;
    if (group.some(({ obstacle }) => obstacle.privilege)) {
      const message = `${lack} To install a key through the guest agent, the Proxmox user or token needs ${reason} on ${grantPath(spec)}. Add that privilege to its role under Datacenter > Permissions. Otherwise, ${otherWaysIn(home)}.`;
      return privilegeProblems.error(['ssh'], message);
    }
    const isNeeded = group.some((one) => one.isNeeded);
    const effect = isNeeded
      ? 'This plan needs SSH access'
      : 'This plan continues without SSH access';
    const message = `${lack} ${effect}, and Slipway cannot install a key through Proxmox: ${reason} Otherwise, ${otherWaysIn(home)}, or replace the machine.`;
    return (isNeeded ? error : warning)(['ssh'], message);
  });
}

export function warnOfNoTakeover(spec: ClusterSpec, privilege: string): Problem {
  const message = `The Proxmox user or token lacks ${privilege} on ${grantPath(spec)}. If you lose this computer, another computer needs that privilege to take the cluster over. Grant it now or when you need it, or keep a key from \`ssh.authorizedKeys\` in a safe place.`;
  return privilegeProblems.warning(['ssh'], message);
}

export function refuseRevokedOwnKey(home: string, fingerprint: string): Problem {
  const message = `This computer's SSH key, ${fingerprint}, was revoked from this cluster, so Slipway will not install it again. To take the cluster over with a new key, set SLIPWAY_HOME to another folder. You can also move ${sshKeyPath(home)} elsewhere, but your other clusters may still use that key.`;
  return error(['ssh'], message);
}

/** Every public key that the spec would install, including keys anywhere in `cloudInit`. */
export function keysInSpec({ ssh, pools }: ClusterSpec): { fingerprint: string; path: SpecPath }[] {
  const keysIn = (value: unknown, path: SpecPath): ReturnType<typeof keysInSpec> => {
    const blobs = JSON.stringify(value).match(/AAAA[A-Za-z0-9+/]{60,}=*/g) ?? [];
    return blobs.map((blob) => ({ fingerprint: fingerprintOf(blob), path }));
  };
  return [
    ...ssh.authorizedKeys.flatMap((key, index) => keysIn(key, ['ssh', 'authorizedKeys', index])),
    ...pools
      .flatMap(({ entries }) => entries)
      .flatMap(({ settings, origins, path }) =>
        keysIn(settings.cloudInit, origins.cloudInit ?? path),
      ),
  ];
}

export function checkSpecKeys(spec: ClusterSpec, revoked: Revocations): Problem[] {
  return keysInSpec(spec)
    .filter(({ fingerprint }) => isRevoked(revoked, fingerprint))
    .map(({ fingerprint, path }) =>
      error(path, `The key ${fingerprint} was revoked from this cluster. Remove it from the spec.`),
    );
}
