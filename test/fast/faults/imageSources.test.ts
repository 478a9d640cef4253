import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { okdImage } from '../../../src/distributions/okd/image';
import { talosImage } from '../../../src/distributions/talos/image';
import { debianImage, imageFromUrl } from '../../../src/machines/images';
import { internet } from '../../../src/simulator/internet';
import { example, smallCluster, startWorld } from '../../support/world';

const MIRRORS = [undefined, 'https://one.example.com', 'https://one.example.com/other'];
const CHECKSUM = { algorithm: 'sha256', value: 'ab'.repeat(32) };

function clusterWith(name, downloads) {
  const spec = example(name);
  return { spec: { ...spec, mirrors: { ...spec.mirrors, downloads } }, version: spec.version };
}

function downloadsIn(plan) {
  return plan.changes.filter(({ target }) => target.startsWith('image/')).map((one) => one.summary);
}

it.each([
  ['Debian', (mirror) => debianImage('amd64', mirror), '-0123456789ab'],
  [
    'a URL',
    (mirror) => imageFromUrl({ url: 'https://example.com/a.img', checksum: CHECKSUM }, mirror),
    '',
  ],
  ['Talos', (mirror) => talosImage(clusterWith('talos-csi', mirror), 'amd64'), ''],
  ['OKD', (mirror) => okdImage(clusterWith('okd', mirror)), ''],
])('reuses the image of %s only from the same source', (_, imageFrom, build) => {
  const images = MIRRORS.map(imageFrom);
  const volids = images.map(({ id }) => `local:import/slipway-${id}${build}.qcow2`);
  const withoutSource = volids[0].replace(/-(upstream|from-[0-9a-f]{16})/, '');
  for (const [index, image] of images.entries()) {
    expect([...volids, withoutSource].filter(image.isIn)).toEqual([volids[index]]);
    if (MIRRORS[index]) expect(image.source).toContain(MIRRORS[index]);
  }
});

it(
  "names an image's source in the plan, without its token, and does not take another's file",
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const one = { workers: undefined, controlPlane: { hosts: ['pve1'] } };
    await world.apply(smallCluster(one));
    const network = { addresses: '192.0.2.70-192.0.2.79/24', gateway: '192.0.2.1' };
    const planWith = (changes) =>
      world.plan(smallCluster({ ...one, name: 'other', network, ...changes }));

    expect(downloadsIn(await planWith({}))).toEqual([]);
    expect(
      downloadsIn(await planWith({ mirrors: { downloads: 'https://mirror.example.com' } })),
    ).toEqual(['Download Debian 13 from https://mirror.example.com to local on pve1']);
    const image = {
      url: 'https://example.com/a.img?token=hunter2',
      checksum: `sha256:${CHECKSUM.value}`,
    };
    expect(downloadsIn(await planWith({ defaults: { image } }))).toEqual([
      'Download a.img from https://example.com/a.img?token=*** to local on pve1',
    ]);
  },
);

it('names the cause when a raw image is called .img', async () => {
  const body = Buffer.alloc(1024);
  const lookUp = (url) => (url.endsWith('raw.img') ? { body } : internet.lookUp(url));
  const world = await startWorld({ internet: { ...internet, lookUp } });
  const checksum = `sha256:${createHash('sha256').update(body).digest('hex')}`;
  const image = { url: 'https://example.com/raw.img', checksum };

  const spec = smallCluster({ workers: undefined, defaults: { image } });
  await expect(world.apply(spec)).rejects.toMatchObject({
    message: expect.stringContaining('raw.img is not a qcow2 image'),
    hint: expect.stringContaining('a name that ends in .raw'),
  });
  expect(world.guest('homelab-cp-1')).toBeUndefined();
});
