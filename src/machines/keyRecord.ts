/** The SSH key lists in a record. A guest's notes are small, so only the newest entries stay. */
import { parseKeyLine } from './authorizedKeys';
import type { MachineRecord } from './record';

type SshKeys = NonNullable<MachineRecord['sshKeys']>;

/** By a key's ID, the second at which it was revoked. */
export type Revocations = NonNullable<SshKeys['revoked']>;

const MAX_INSTALLED = 8;
const MAX_REVOKED = 40;

/** A stored format: the first 72 bits of the fingerprint. */
function idOf(fingerprint: string): string {
  return fingerprint.replace('SHA256:', '').slice(0, 12);
}

/** A node that gets the cluster's stored secrets has no SSH, or its cluster manages its keys. */
export function hasManagedKeys({ secretsId, unseeded }: MachineRecord): boolean {
  return !secretsId && !unseeded;
}

export function listsKey({ sshKeys }: MachineRecord, fingerprint: string): boolean {
  return sshKeys?.installed?.includes(idOf(fingerprint)) ?? false;
}

export function isRevoked(revoked: Revocations, fingerprint: string): boolean {
  return Object.hasOwn(revoked, idOf(fingerprint));
}

function newest(entries: [string, number][]): Revocations {
  const sorted = entries.toSorted(([a, first], [b, second]) => first - second || (a < b ? -1 : 1));
  return Object.fromEntries([...new Map(sorted)].slice(-MAX_REVOKED));
}

/** Merges all records, because a machine may have been unreachable or restored from a backup. */
export function revocationsOf(machines: { record: MachineRecord }[]): Revocations {
  return newest(machines.flatMap(({ record }) => Object.entries(record.sshKeys?.revoked ?? {})));
}

export function withRevocation(revoked: Revocations, fingerprint: string, now: Date): Revocations {
  if (isRevoked(revoked, fingerprint)) return revoked;
  // A clock that is behind must not make this revocation the oldest.
  const latest = Math.max(0, ...Object.values(revoked));
  const second = Math.max(Math.floor(now.getTime() / 1000), latest + 1);
  return newest([...Object.entries(revoked), [idOf(fingerprint), second]]);
}

export function mayHaveRevokedKey({ sshKeys }: MachineRecord, revoked: Revocations): boolean {
  const isNews = (id: string): boolean => !Object.hasOwn(sshKeys?.revoked ?? {}, id);
  return sshKeys?.mayHaveRevoked === true || Object.keys(revoked).some(isNews);
}

export function afterInstalling(sshKeys: SshKeys | undefined, lines: readonly string[]): SshKeys {
  const ids = lines.flatMap((line) => parseKeyLine(line)?.fingerprint ?? []).map(idOf);
  const others = (sshKeys?.installed ?? []).filter((id) => !ids.includes(id));
  return { ...sshKeys, installed: [...others, ...ids].slice(-MAX_INSTALLED) };
}

export function afterRevoking(
  sshKeys: SshKeys | undefined,
  revoked: Revocations,
  { isRemoved }: { isRemoved: boolean },
): SshKeys {
  const installed = sshKeys?.installed?.filter((id) => !Object.hasOwn(revoked, id));
  return { ...sshKeys, installed, revoked, mayHaveRevoked: isRemoved ? undefined : true };
}
