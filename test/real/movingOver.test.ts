// The specs in examples/moving-over, with the real sops. Their clusters are the simulator's.
import { cpSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { generateSecrets } from '../../src/distributions/talos/generate';
import { workstationOf } from '../../src/engine/connections/tools';
import { internet } from '../../src/simulator/internet';
import { quietActivity } from '../../src/support/activity';
import { writeFiles } from '../support/addons';
import { runCli } from '../support/cli';
import { startWorld } from '../support/world';
import { sopsIn } from './lab/sops';

const FOLDER = 'examples/moving-over';
const GATEWAY_API = Buffer.from('{ apiVersion: v1, kind: Namespace, metadata: { name: gateway } }');

const withGatewayApi = {
  ...internet,
  lookUp: (url) => (url.includes('/gateway-api/') ? { body: GATEWAY_API } : internet.lookUp(url)),
};

/** Every secret that the specs name. Those that are not Talos's own hold the word `hunter2`. */
async function secretsIn(world) {
  const sops = await sopsIn(world.folder);
  const bundle = await world.withSession((session) =>
    generateSecrets(workstationOf(session), 'v1.13.9', quietActivity()),
  );
  await sops.encrypt('talos-secrets.sops.yaml', bundle);
  await sops.encrypt(
    'deploy-key.sops.yaml',
    'stringData: { identity: hunter2-a, known_hosts: hunter2-b }',
  );
  writeFiles(world.folder, {
    '.config/sops/age/keys.txt': 'hunter2-c',
    '.config/sealed-secrets/tls.crt': 'hunter2-d',
    '.config/sealed-secrets/tls.key': 'hunter2-e',
  });
  return {
    ...sops.env,
    PATH: [sops.env.PATH, process.env.PATH].join(delimiter),
    HOME: world.folder,
    CONSOLE_PASSWORD: 'hunter2-f',
    REGISTRY_PASSWORD: 'hunter2-g',
  };
}

it.each(readdirSync(FOLDER).filter((name) => name.endsWith('.slipway.yaml')))(
  '%s applies, plans nothing more and is destroyed',
  async (name) => {
    const world = await startWorld({ internet: withGatewayApi });
    cpSync(FOLDER, world.folder, { recursive: true });
    const env = { ...world.env, ...(await secretsIn(world)) };
    for (const [command, ...flags] of [
      ['apply', '--yes', '--verbose'],
      ['plan', '--exit-code'],
      // The simulator has no Calico, so those nodes are never Ready.
      name.includes('calico') ? ['status'] : ['status', '--check'],
      ['render'],
      ['destroy', '--yes'],
    ]) {
      const run = await runCli([command, join(world.folder, name), ...flags], env);
      expect(run.status, `${command}: ${run.stderr.slice(-2000)}`).toBe(0);
      expect(run.stdout + run.stderr).not.toContain('hunter2');
    }
    expect(JSON.stringify(world.proxmox.requests)).not.toContain('hunter2');
  },
);
