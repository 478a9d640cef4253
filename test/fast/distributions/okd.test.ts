import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { checkOkd } from '../../../src/distributions/okd/checks';
import { newestOkd } from '../../../src/distributions/okd/image';
import { installConfig, reservesControlPlanes } from '../../../src/distributions/okd/installConfig';
import { OPENSHIFT_INSTALL } from '../../../src/distributions/okd/tool';
import { generatedFiles } from '../../../src/operations/preview/generatedFiles';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { createAuthority } from '../../../src/simulator/certificates';
import { toYaml } from '../../../src/support/config';
import { okdNetwork, smallOkd } from '../../support/okd';
import { example } from '../../support/world';

const schemaFile = join(
  process.env.SLIPWAY_UPSTREAM ?? '',
  'okd',
  'install.openshift.io_installconfigs.yaml',
);
const { publicKey } = generateSshKeyPair('test');

/** The installer warns of a key that it does not know, and the schema would let it pass. */
function closed(schema) {
  if (Array.isArray(schema)) return schema.map(closed);
  if (typeof schema !== 'object' || schema === null) return schema;
  const copy = Object.fromEntries(
    Object.entries(schema).map(([key, value]) => [key, closed(value)]),
  );
  return schema.type === 'object' && schema.properties
    ? { ...copy, additionalProperties: false }
    : copy;
}

describe.skipIf(!existsSync(schemaFile))("the installer's published schema", () => {
  it('accepts install-config.yaml, and rejects a spoilt one', async () => {
    const { schema } = parse(readFileSync(schemaFile, 'utf8')).spec.versions[0];
    const ajv = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false });
    const validate = ajv.compile(closed(schema.openAPIV3Schema));
    const faultsIn = (spec) =>
      validate(parse(toYaml(installConfig(spec, { publicKey })))) ? [] : validate.errors;
    const rich = {
      ssh: { authorizedKeys: [publicKey] },
      mirrors: {
        httpProxy: 'http://198.51.100.1:3128',
        registries: { 'quay.io': 'https://mirror.example.com/quay' },
        caCertificates: [(await createAuthority('CN=Example CA')).cert],
      },
      okd: { installConfig: { capabilities: { baselineCapabilitySet: 'vCurrent' } } },
    };
    for (const spec of [example('okd'), smallOkd(), example('okd', rich)])
      expect(faultsIn(spec)).toEqual([]);
    expect(installConfig(example('okd', rich), { publicKey }).proxy.noProxy).toMatch(/^\.okd\./);
    expect(faultsIn(smallOkd({ okd: { installConfig: { flips: true } } }))).toHaveLength(1);
  });
});

it.each([
  [{ api: undefined }, 'needs a load balancer'],
  [
    { api: { address: '198.51.100.1', external: true, hostname: 'k.example.com' } },
    'always called',
  ],
  [{ network: { ...okdNetwork, dhcp: true, addresses: undefined } }, 'Set `network.addresses`'],
  [{ network: { ...okdNetwork, dhcp: true, gateway: undefined } }, 'Set `network.gateway`'],
  [{ controlPlane: { count: 2 } }, '1 control plane, or on 3 to 5'],
  [{ version: '4.18.0-okd-scos.10' }, '4.19 or later'],
  [{ controlPlane: { count: 1, arch: 'arm64' } }, 'Only the amd64 image'],
  [{ controlPlane: { count: 1, image: { template: 'x' } } }, 'Remove `image`'],
  [{ ssh: { user: 'ops' } }, 'The only user on OKD nodes is core'],
  [{ addons: { proxmoxCsi: {} } }, 'security context constraints'],
  [{ mirrors: { registries: { 'quay.io': 'http://198.51.100.1:5000' } } }, 'only over HTTPS'],
  [{ okd: { installConfig: { platform: { aws: {} } } } }, 'okd.installConfig.platform'],
])('refuses %j', (changes, words) => {
  expect(checkOkd(smallOkd(changes)).map(({ message }) => message)).toEqual([
    expect.stringContaining(words),
  ]);
});

it('previews what a node gets, without the pull secret', () => {
  const files = generatedFiles(smallOkd({ okd: { pullSecret: { env: 'A' } } }), [], 'okd-cp-1');
  const [hostname, profile, config] = files.map(({ content }) => content);
  expect(hostname).toBe('okd-cp-1\n');
  expect(profile).toMatch(/mtu=1400\n.*address1=198.51.100.10\/24,198.51.100.1\n/s);
  expect(parse(config)).toMatchObject({
    pullSecret: '<secret>',
    networking: { machineNetwork: [{ cidr: '198.51.100.0/24' }] },
  });
});

it('takes the newest stable release of a minor version', async () => {
  const versions = [
    '5.0.0-okd-scos.9',
    '5.0.0-okd-scos.10',
    '5.0.0-okd-scos.ec.11',
    '5.1.0-okd-scos.0',
  ];
  const download = async () => JSON.stringify({ nodes: versions.map((version) => ({ version })) });
  expect(await newestOkd('5.0', download)).toBe('5.0.0-okd-scos.10');
  await expect(newestOkd('5.2', download)).rejects.toThrow('lists no release');
});

it('downloads the installer of the very release, and sends Windows to WSL', () => {
  const { release } = OPENSHIFT_INSTALL;
  expect(release('5.0.0-okd-scos.6', { os: 'darwin', arch: 'arm64' }).url).toMatch(
    /\/5\.0\.0-okd-scos\.6\/openshift-install-mac-arm64-5\.0\.0-okd-scos\.6\.tar\.gz$/,
  );
  expect(() => release('5.0.0-okd-scos.6', { os: 'windows', arch: 'amd64' })).toThrow(
    expect.objectContaining({ hint: expect.stringContaining('WSL') }),
  );
});

it('leaves a single control plane open to workloads, since its router runs there', () => {
  const reserves = (count) =>
    reservesControlPlanes(
      example('okd', { controlPlane: { count }, workers: { general: { count: 2 } } }),
    );
  expect([reserves(1), reserves(3)]).toEqual([false, true]);
});
