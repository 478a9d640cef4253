// Helpers for the routes that read and write a config file made of sections.
import type { Config } from '../../model/guest';
import type { Sections } from '../../model/guestJobs';
import { hashOf, splitList } from '../../model/values';
import type { Call } from '../route';

const numericKeys =
  /^(all|auto-rebalance|disable|enabled?|failback|max_\w+|nofailback|repeat-missed|restricted|strict)$/;

export function shownSection(section: Config): Record<string, string | number> {
  const entries = Object.entries(section);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, numericKeys.test(key) ? Number(value) : value]),
  );
}

export function digestOfSections(sections: Sections): string {
  return hashOf('sha1', JSON.stringify([...sections]));
}

export function requireSectionsDigest({ params }: Call, sections: Sections): void {
  const digest = params.optional('digest');
  if (!digest || digest === digestOfSections(sections)) return;
  throw new Error('detected modified configuration - file changed by other user? Try again.');
}

/** Returns the section after a PUT. `pathKeys` are the parameters that only identify it. */
export function updatedSection({ params }: Call, section: Config, ...pathKeys: string[]): Config {
  const updated = { ...section, ...params.except('digest', 'delete', ...pathKeys) };
  for (const key of splitList(params.optional('delete'))) delete updated[key];
  return updated;
}
