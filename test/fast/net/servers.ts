// Small real servers on loopback. Each one stops when the test that started it ends.
import { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import * as x509 from '@peculiar/x509';
import ssh2 from 'ssh2';
import { onTestFinished } from 'vitest';
import { generateSshKeyPair } from '../../../src/net/sshKeys';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY = 86_400_000;

/** Without an issuer, the certificate is its own authority. */
export async function issue(name, { issuer = undefined, names = [], days = 30 } = {}) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const alternatives = names.map((value) => ({ type: net.isIP(value) ? 'ip' : 'dns', value }));
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    notBefore: new Date(Date.now() - 2 * DAY),
    notAfter: new Date(Date.now() + days * DAY),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    extensions: [
      new x509.BasicConstraintsExtension(!issuer),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternatives)] : []),
    ],
  });
  const cert = certificate.toString('pem');
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { name, keys, cert, key, fingerprint: new X509Certificate(cert).fingerprint256 };
}

export function temporaryFile(content) {
  const folder = mkdtempSync(path.join(tmpdir(), 'slipway-net-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(path.join(folder, 'file'), content, { mode: 0o600 });
  return path.join(folder, 'file');
}

export async function listen(server, address = '127.0.0.1') {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, address), 'listening');
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  const stop = () => {
    dropAll();
    server.close();
  };
  onTestFinished(stop);
  return { port: server.address().port, sockets, dropAll, stop };
}

/** The port of a server that has just stopped. */
export async function closedPort() {
  const { port, stop } = await listen(net.createServer());
  stop();
  return port;
}

export async function serveHttps(identity, handler = (_, reply) => reply.end('hello'), more = {}) {
  const server = https.createServer({ cert: identity.cert, key: identity.key, ...more }, handler);
  const received = [];
  server.on('secureConnection', (socket) => socket.on('data', (bytes) => received.push(bytes)));
  const listening = await listen(server);
  return { ...listening, received, url: `https://127.0.0.1:${listening.port}` };
}

/** Takes every tunnel to the asked port on 127.0.0.1, whichever host was named. */
export async function serveProxy() {
  const requests = [];
  const server = http.createServer().on('connect', (request, client) => {
    requests.push(request);
    const target = net.connect(Number(request.url.split(':').at(-1)), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      client.pipe(target).pipe(client);
    });
    target.on('error', () => client.end('HTTP/1.1 502 Bad Gateway\r\n\r\n'));
    client.on('close', () => target.destroy());
  });
  return { requests, url: `http://127.0.0.1:${(await listen(server)).port}` };
}

function forwardToLoopback(accept, reject, { destPort }) {
  const target = net.connect(destPort, '127.0.0.1', () => target.pipe(accept()).pipe(target));
  target.on('error', () => reject());
}

export async function serveSsh(
  run = (channel) => finish(channel, 0),
  moreHostKeys = [],
  user = generateSshKeyPair('user'),
) {
  const host = generateSshKeyPair('host');
  const allowed = ssh2.utils.parseKey(user.publicKey).getPublicSSH();
  const logins = [];
  const server = new ssh2.Server({ hostKeys: [host.privateKey, ...moreHostKeys] }, (client) => {
    client.on('error', () => {});
    client.on('authentication', (attempt) => {
      logins.push(attempt.username);
      return attempt.key?.data.equals(allowed) ? attempt.accept() : attempt.reject(['publickey']);
    });
    client.on('tcpip', forwardToLoopback);
    client.on('session', (accept) =>
      accept().on('exec', (start, _, { command }) => run(start(), command)),
    );
  });
  const listening = await listen(net.createServer((socket) => server.injectSocket(socket)));
  return { ...listening, host, user, logins };
}

export function finish(channel, status, output = '') {
  channel.write(output, () => {
    channel.exit(status);
    channel.end();
  });
}

export function failureOf(promise) {
  return promise.then(
    () => Promise.reject(new Error('It succeeded.')),
    (error) => error,
  );
}
