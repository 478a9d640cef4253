import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { decodeText } from '../../support/text';
import type { ClusterAccess } from './access';
import type { Entry } from './document';
import { isOwnedBy, markerOf } from './marker';
import type { KubeconfigView } from './view';

export interface Claim {
  name: string;
  owner?: string;
  /** Absent before the cluster exists. */
  access?: ClusterAccess;
}

/** The first entry under the claimed name that belongs to another cluster. */
export function findConflict(view: KubeconfigView, claim: Claim): Entry | undefined {
  const cluster = view.find('cluster', claim.name);
  if (cluster && !isSameCluster(cluster, claim)) return cluster;

  const context = view.find('context', claim.name);
  if (context && !leadsToCluster(context)) return context;

  const user = view.find('user', claim.name);
  if (!user || hasOwner(user, claim)) return undefined;
  const contexts = view.contextsUsing(user);
  const servesOnlyUs = contexts.length > 0 ? contexts.every(leadsToCluster) : cluster !== undefined;
  return servesOnlyUs ? undefined : user;

  function leadsToCluster(entry: Entry): boolean {
    const itsCluster = view.find('cluster', entry.settings.cluster);
    return itsCluster ? isSameCluster(itsCluster, claim) : hasOwner(entry, claim);
  }
}

/** The name under which the owner's cluster was merged. The claimed name comes first. */
export function findOwnedName(view: KubeconfigView, claim: Claim): string | undefined {
  // An entry without an owner was merged from a file, perhaps with another user's credentials.
  const names = view
    .all('cluster')
    .filter((cluster) => markerOf(cluster)?.owner !== undefined && isSameCluster(cluster, claim))
    .map(({ name }) => name)
    .filter((name) => !findConflict(view, { ...claim, name }));
  return names.includes(claim.name) ? claim.name : names[0];
}

function hasOwner(entry: Entry, { owner }: Claim): boolean {
  return owner !== undefined && isOwnedBy(entry, owner);
}

/** Whether the entry has a different CA, as it does after the cluster is rebuilt. */
export function hasOtherAuthority(cluster: Entry, access: ClusterAccess): boolean {
  const hasOne = certificatesIn(authorityOf(cluster)).length > 0;
  return hasOne && !isSameCluster(cluster, { name: cluster.name, access });
}

export function isSameCluster(cluster: Entry, claim: Claim): boolean {
  if (hasOwner(cluster, claim)) return true;
  if (!claim.access) return false;
  const theirs = certificatesIn(authorityOf(cluster));
  const ours = certificatesIn(claim.access.certificateAuthority ?? '');
  // A bundle holds the old and the new certificate while a CA is rotated.
  if (theirs.length > 0 || ours.length > 0) return ours.some((one) => theirs.includes(one));
  return cluster.settings.server === claim.access.server;
}

function authorityOf({ settings, document }: Entry): string {
  const data = settings['certificate-authority-data'];
  if (typeof data === 'string') return Buffer.from(data, 'base64').toString();
  const name = settings['certificate-authority'];
  if (typeof name !== 'string') return '';
  const file = path.resolve(path.dirname(document.source), name);
  return existsSync(file) && statSync(file).isFile() ? decodeText(readFileSync(file)) : '';
}

function certificatesIn(pem: string): string[] {
  return pem.replace(/\s/g, '').match(/(?<=-BEGINCERTIFICATE-----)[^-]+/g) ?? [];
}
