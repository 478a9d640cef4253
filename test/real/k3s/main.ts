// A stand-in for the k3s program, which runs inside real guests. It checks what it is given and
// answers Slipway's API calls. It runs no pods.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname, networkInterfaces } from 'node:os';
import { dirname } from 'node:path';
import { parseArgs } from 'node:util';
import { createAuthority, issue } from './certificates';
import { criticalSettings, readConfig, type Flags } from './config';
import { join, type Membership } from './join';
import { serve } from './server';
import { etcdSnapshot } from './snapshot';
import { Store } from './store';

// Filled in by release.ts.
declare const FLAGS: Flags;
declare const VERSION: string;

const AGENT_CERTIFICATE = '/var/lib/rancher/k3s/agent/client-kubelet.crt';
const MEMBERSHIP = '/var/lib/rancher/k3s/server/membership.json';

/** Once a server is a member, it starts without asking anyone. */
async function remembered(obtain: () => Promise<Membership>): Promise<Membership> {
  if (existsSync(MEMBERSHIP)) return JSON.parse(readFileSync(MEMBERSHIP, 'utf8'));
  const membership = await obtain();
  mkdirSync(dirname(MEMBERSHIP), { recursive: true });
  writeFileSync(MEMBERSHIP, JSON.stringify(membership), { mode: 0o600 });
  return membership;
}

function checkOwnAddress(address: string): void {
  const own = Object.values(networkInterfaces()).flat();
  if (!own.some((one) => one.address === address)) {
    throw new Error(`node-ip ${address} is not an address of this machine`);
  }
}

async function main(): Promise<void> {
  const [command, ...args] = process.argv.slice(2);
  if (command === '--version')
    return console.log(`k3s version ${VERSION} (00000000)\ngo version go1`);
  if (command === 'etcd-snapshot') return etcdSnapshot(args);

  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { config: { type: 'string', default: '/etc/rancher/k3s/config.yaml' } },
  });
  const [role] = positionals;
  if (role !== 'server' && role !== 'agent') throw new Error(`the stand-in has no ${role} command`);

  const config = readConfig(readFileSync(values.config, 'utf8'), role, FLAGS);
  const address = String(config['node-ip']);
  checkOwnAddress(address);
  const name = String(config['node-name'] ?? hostname());
  const node = { role, name, address, criticalSettings: criticalSettings(config) } as const;
  const joinCluster = () => join(String(config.server), String(config.token), node);

  if (role === 'agent') {
    await joinCluster();
    const { cert } = issue(createAuthority(), 'client-kubelet');
    mkdirSync(dirname(AGENT_CERTIFICATE), { recursive: true });
    writeFileSync(AGENT_CERTIFICATE, cert);
    setInterval(() => {}, 60_000);
  } else if (config.server) {
    await serve(config, await remembered(joinCluster));
  } else {
    const cluster = await remembered(async () => ({
      authority: createAuthority(),
      password: String(config.token ?? randomBytes(16).toString('hex')),
      founder: address,
    }));
    const store = new Store(VERSION);
    store.addNode(node);
    await serve(config, cluster, store);
  }
  execFileSync('systemd-notify', ['--ready', `--pid=${process.pid}`]);
}

main().catch((error) => {
  console.error(`level=fatal msg=${JSON.stringify(error.message)}`);
  process.exit(1);
});
