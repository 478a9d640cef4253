import { describe, expect, it } from 'vitest';
import { pluginEndpoint } from '../../../src/addons/csi/endpoint';
import { createAuthority } from '../../../src/simulator/certificates';
import { smallCluster, startWorld } from '../../support/world';

const STOCK = ['localhost', '192.0.2.221', 'pve1', 'pve1.example.com'];
const ALIASED = {
  url: 'https://pve1.example.com:8006/api2/json',
  hostAliases: [{ ip: '192.0.2.221', hostnames: ['pve1.example.com'] }],
};
const kept = (origin) => ({ url: `${origin}/api2/json`, hostAliases: [] });

async function certificateFor(names) {
  const authority = await createAuthority('CN=Proxmox');
  return (await authority.issueServer('CN=pve1', names)).cert;
}

async function endpointFor({ connection, isPinned = true, names = STOCK, given }) {
  const replies = {
    '/cluster/status': [{ type: 'node', name: 'pve1', ip: '192.0.2.221', local: 1 }],
    '/nodes/pve1/certificates/info': [
      { filename: 'pve-ssl.pem', pem: await certificateFor(names) },
    ],
  };
  const client = { activeEndpoint: connection, get: async (path) => replies[path] };
  return pluginEndpoint({ client, isPinned }, given);
}

describe("the CSI plugin's address for Proxmox", () => {
  it.each([
    ['a name that the certificate lacks', { connection: 'https://proxmox.lan:8006' }],
    ['a forwarded port', { connection: 'https://198.51.100.1:18006' }],
    ['a wildcard', { connection: 'https://proxmox.lan:8006', names: ['*.example.com'] }],
    ['a given name', { connection: 'https://pve1:8006', given: 'pve1.internal' }],
  ])('is a covered name for %s', async (_case, setup) => {
    expect(await endpointFor(setup)).toMatchObject(ALIASED);
  });

  it.each([
    ['a covered name', { connection: 'https://pve1.example.com:8006' }],
    ['a covered address', { connection: 'https://192.0.2.221:8006' }],
    [
      'a proxy with a public certificate',
      { connection: 'https://pve.example.org', isPinned: false },
    ],
    ["a proxy's path", { connection: 'https://example.org/hypervisor', isPinned: false }],
  ])("is the connection's own for %s", async (_case, setup) => {
    expect(await endpointFor(setup)).toMatchObject(kept(setup.connection));
  });

  it('is a given proxy as it was written', async () => {
    const setup = { connection: 'https://proxmox.lan:8006', given: 'https://pve.example.org' };
    expect(await endpointFor(setup)).toMatchObject(kept(setup.given));
  });

  it('is an error in the plan when the certificate has no name to use', async () => {
    const world = await startWorld();
    world.proxmox.state.hosts.get('pve1').certificate = await certificateFor(['localhost']);
    const { problems } = await world.plan(smallCluster({ addons: { proxmoxCsi: {} } }));
    expect(problems.filter(({ severity }) => severity === 'error')).toMatchObject([
      { path: ['addons', 'proxmoxCsi'], message: expect.stringContaining('does not cover') },
    ]);
  });
});
