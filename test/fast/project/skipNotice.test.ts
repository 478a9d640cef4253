import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { skipNotice } from '../../support/skipNotice';
import { scratchFolder } from '../../support/world';

it('names each kind of check that a fresh clone skips, and the page that explains it', () => {
  expect(skipNotice({})).toEqual([
    expect.stringContaining('this run did not check'),
    expect.stringContaining('(SLIPWAY_UPSTREAM)'),
    expect.stringContaining('(SLIPWAY_PVE_SCHEMAS)'),
    expect.stringContaining('(SLIPWAY_PVE_SCHEMAS/recorded)'),
    expect.stringContaining('docs/testing.md'),
  ]);
});

it('names only what is missing', () => {
  const folder = scratchFolder();
  const env = { SLIPWAY_UPSTREAM: folder, SLIPWAY_PVE_SCHEMAS: folder };
  expect(skipNotice(env).slice(1, -1)).toEqual([expect.stringContaining('recorded replies')]);
  mkdirSync(join(folder, 'recorded'));
  expect(skipNotice(env)).toEqual([]);
});
