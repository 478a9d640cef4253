/** An add-on's entry in a record: its digest, and a salted digest of its secrets. */
import type { Addon } from '../../addons/addon';
import { matchesDigest, saltedDigest } from '../../support/saltedDigest';
import type { ObservedMachine } from './machines';

/** Replaces the digests for an add-on that was handed over to Flux or Argo CD. */
export const HANDED_OVER = 'once';

/** A control plane that was unreachable for a while may still have an older entry. */
export function entriesFor(name: string, machines: ObservedMachine[]): string[] {
  return machines.flatMap(({ record }) => record.addons?.[name] ?? []);
}

/** `texts` are the values of the add-on's secrets. */
export async function entryOf({ digest }: Addon, texts: string[]): Promise<string> {
  return texts.length === 0 ? digest : `${digest} ${await saltedDigest(JSON.stringify(texts))}`;
}

export function digestIn(entry: string): string {
  return entry.replace(/ .*/, '');
}

/** Entries from an older Slipway have no secret digest. */
export function secretDigestsIn(entries: string[]): string[] {
  return entries.flatMap((entry) => entry.split(' ')[1] ?? []);
}

export async function hasOtherSecrets(entries: string[], texts: string[]): Promise<boolean> {
  const checks = secretDigestsIn(entries).map((one) => matchesDigest(JSON.stringify(texts), one));
  return (await Promise.all(checks)).includes(false);
}

export function staysHandedOver({ name, once }: Addon, machines: ObservedMachine[]): boolean {
  return once !== false && entriesFor(name, machines).includes(HANDED_OVER);
}
