import { expect, it } from 'vitest';
import { skipNotice } from '../../support/skipNotice';

it('names each missing variable, and the page that explains it', () => {
  expect(skipNotice({ SLIPWAY_UPSTREAM: '/upstream', SLIPWAY_PVE_SCHEMAS: '' })).toEqual([
    expect.stringMatching(/^SLIPWAY_PVE_SCHEMAS is not set, so this run did not check requests/),
    expect.stringContaining('docs/testing.md'),
  ]);
  expect(skipNotice({})).toHaveLength(3);
});

it('says nothing when the schemas are available', () => {
  expect(skipNotice({ SLIPWAY_UPSTREAM: '/upstream', SLIPWAY_PVE_SCHEMAS: '/pve' })).toEqual([]);
});
