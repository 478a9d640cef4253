/** What keeps a key from being installed, and what keeps a revoked one from coming back. */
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
  /** The plan cannot go on without a login there. */
  isNeeded: boolean;
}

function grantPath({ proxmox: { pool } }: ClusterSpec): string {
  return pool ? `/pool/${pool}` : '/vms';
}

function otherWaysIn(home: string): string {
  return `put a key from \`ssh.authorizedKeys\` into ssh-agent or ~/.ssh, or copy ${sshKeyPath(home)} from a computer that has access`;
}

/** One machine that is broken must not keep the others from being taken over, or from replacing it. */
export function checkWaysIn(spec: ClusterSpec, home: string, shut: ShutMachine[]): Problem[] {
  const reasonOf = ({ obstacle }: ShutMachine): string => obstacle.privilege ?? obstacle.fault;
  return [...groupBy(shut, reasonOf)].map(([reason, group]) => {
    const names = listInWords(group.map(({ machine }) => machine.record.name));
    const lack = `No SSH key of this computer gets into ${names}.`;
    if (group.some(({ obstacle }) => obstacle.privilege)) {
      const message = `${lack} To install one through the guest agent, this login needs ${reason} on ${grantPath(spec)}. Add that to its role under Datacenter > Permissions. Otherwise, ${otherWaysIn(home)}.`;
      return privilegeProblems.error(['ssh'], message);
    }
    const isNeeded = group.some((one) => one.isNeeded);
    const effect = isNeeded ? 'This plan must log in there' : 'This plan leaves that as it is';
    const message = `${lack} ${effect}, and cannot install one through Proxmox: ${reason} Otherwise, ${otherWaysIn(home)}, or replace the machine.`;
    return (isNeeded ? error : warning)(['ssh'], message);
  });
}

export function warnOfNoTakeover(spec: ClusterSpec, privilege: string): Problem {
  const message = `This login lacks ${privilege} on ${grantPath(spec)}, so with it no other computer can take this cluster over if this one is lost. Grant that now or then, or keep a key from \`ssh.authorizedKeys\` in a safe place.`;
  return privilegeProblems.warning(['ssh'], message);
}

export function refuseRevokedOwnKey(home: string, fingerprint: string): Problem {
  const message = `This computer's SSH key, ${fingerprint}, was revoked from this cluster, and is never installed again. To take the cluster over with a new key, set SLIPWAY_HOME to another folder. Or move ${sshKeyPath(home)} away, which your other clusters may still use.`;
  return error(['ssh'], message);
}

/** Each public key that the spec would put on a machine, wherever in `cloudInit` it stands. */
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
      error(path, `The key ${fingerprint} was revoked from this cluster. Take it out of the spec.`),
    );
}
