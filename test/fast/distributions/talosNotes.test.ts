import { expect, it } from 'vitest';
import { talos } from '../../../src/distributions/talos/driver';
import { talosCluster } from '../../support/talos';

const notesFor = (changes = {}) => talos.notes(talosCluster(changes).cluster);

it('advises a backup of the secrets that Slipway stores', () => {
  expect(notesFor()).toEqual([
    expect.stringMatching(/secrets are stored in ~\/\.slipway\/talos.*`slipway secrets export`/),
  ]);
});

it('omits that note, and no other, when the spec sets `talos.secrets`', () => {
  const given = { talos: { secrets: { env: 'TALOS_SECRETS' } } };
  expect(notesFor(given)).toEqual([]);
  expect(notesFor({ ...given, api: undefined, controlPlane: { count: 1 } })).toEqual([
    expect.stringContaining('Without `api.address`'),
  ]);
});
