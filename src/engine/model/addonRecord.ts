/** What a control plane's record says of an add-on: its digest, and a salted one of its secrets. */
import type { Addon } from '../../addons/addon';
import { matchesDigest, saltedDigest } from '../../support/saltedDigest';
import type { ObservedMachine } from './machines';

/** In the place of the digests, for an add-on that is left to Flux or Argo CD. */
export const HANDED_OVER = 'once';

/** A control plane that was out of reach for a while may still have an older entry. */
export function entriesFor(name: string, machines: ObservedMachine[]): string[] {
  return machines.flatMap(({ record }) => record.addons?.[name] ?? []);
}

/** `texts` are those of its secrets. */
export async function entryOf({ digest }: Addon, texts: string[]): Promise<string> {
  return texts.length === 0 ? digest : `${digest} ${await saltedDigest(JSON.stringify(texts))}`;
}

export function digestIn(entry: string): string {
  return entry.replace(/ .*/, '');
}

/** An older Slipway recorded none. */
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
