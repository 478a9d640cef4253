// @module-tag e2e
import https from 'node:https';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { expect, it } from 'vitest';
import { peersOf } from '../../../src/proxmox/failover';
import { openTermproxy } from '../../../src/proxmox/termproxy';
import { webUiUrl } from '../../../src/proxmox/webUi';
import { expectWholeLife, smallCluster, startWorld } from '../../support/world';
import { issue, listen } from '../net/servers';

const PREFIX = '/hypervisor';

/** Serves the simulator below the prefix, and nothing anywhere else. */
async function reverseProxy({ env, caCertificate }) {
  const { hostname: host, port } = new URL(env.PROXMOX_VE_ENDPOINT);
  const upstream = { host, port: Number(port), ca: caCertificate };
  const identity = await issue('proxy');
  const server = https.createServer({ cert: identity.cert, key: identity.key });
  server.on('request', (request, reply) => {
    const { method, headers, url } = request;
    if (!url.startsWith(`${PREFIX}/`)) return reply.writeHead(404).end();
    const options = { ...upstream, method, headers, path: url.slice(PREFIX.length), agent: false };
    const forwarded = https.request(options, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.statusMessage, answer.headers)),
    );
    pipeline(request, forwarded, () => {});
  });
  server.on('upgrade', ({ headers, url }, socket) => {
    if (!url.startsWith(`${PREFIX}/`)) return socket.destroy();
    const forwarded = tls.connect(upstream);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    forwarded.write(`GET ${url.slice(PREFIX.length)} HTTP/1.1\r\n${lines.join('')}\r\n`);
    pipeline(socket, forwarded, socket, () => {});
  });
  const url = `https://127.0.0.1:${(await listen(server)).port}${PREFIX}`;
  return { url, fingerprint: identity.fingerprint };
}

it("builds a cluster, opens a console and links to the web UI below a proxy's prefix", async () => {
  const world = await startWorld();
  const { url, fingerprint } = await reverseProxy(world.proxmox);
  world.env.PROXMOX_VE_ENDPOINT = `${url}/api2/json`;
  world.env.PROXMOX_VE_FINGERPRINT = fingerprint;
  await expectWholeLife(world, smallCluster({ workers: undefined }), 1, () =>
    world.withSession(async ({ client }) => {
      const { vmid, host } = world.guest('homelab-cp-1');
      const vm = { vmid, host, type: 'qemu' };
      expect(webUiUrl(client, vm)).toBe(`${url}/#v1:0:=qemu%2F${vmid}`);
      const options = { size: { columns: 80, rows: 24 }, onData: () => {} };
      (await openTermproxy(client, { ...vm, serial: 'serial0' }, options)).close();
    }),
  );
});

it("fails over to the other hosts' own port, without the prefix", () => {
  const members = [
    { name: 'pve1', address: '192.0.2.1', isEntry: true },
    { name: 'pve2', address: '192.0.2.2', isEntry: false },
  ];
  const peers = peersOf(`https://192.0.2.1:8443${PREFIX}`, members, new Map([['pve2', 'AA']]));
  expect(peers.map(({ endpoint }) => endpoint)).toEqual(['https://192.0.2.2:8006']);
});
