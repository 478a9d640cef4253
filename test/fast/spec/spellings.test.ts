import { describe, expect, it } from 'vitest';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { complete, network, readProjectFile, settingsOf, specOf } from './specs';

describe('files as people save them', () => {
  const text = `# Café\n${readProjectFile('examples/k3s-haproxy.slipway.yaml')}`;
  const utf16 = (content: string) => Buffer.from(content, 'utf16le');

  it.each([
    ['UTF-8 with a BOM', Buffer.from(`\uFEFF${text}`)],
    ['a string with a BOM', `\uFEFF${text}`],
    ['UTF-16 LE', utf16(`\uFEFF${text}`)],
    ['UTF-16 BE', utf16(`\uFEFF${text}`).swap16()],
    ['Windows-1252 in a comment', Buffer.from(text, 'latin1')],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['CR', text.replaceAll('\n', '\r')],
    ['no-break spaces', text.replaceAll('  ', '\u00a0\u00a0')],
    ['document markers', `%YAML 1.1\n---\n${text}---\n# The end\n`],
  ])('reads %s', (_, source) => {
    const { spec, problems } = parseSpec(source);
    expect(problems).toEqual([]);
    expect(spec).toEqual(parseSpec(text).spec);
  });

  it('counts lines and columns alike with a BOM and CRLF', () => {
    const broken = complete('name: Lab\nversion: x');
    const windows = `\uFEFF${broken.replaceAll('\n', '\r\n')}`;
    expect(parseSpec(windows).problems).toEqual(parseSpec(broken).problems);
  });
});

describe('values', () => {
  it.each(['4GiB', '4Gi', '4G', '4 gb', '4096', '"4096"', '4096M', '4.0 GiB'])(
    'memory %s',
    (size) => {
      expect(settingsOf(`memory: ${size}`).memoryMiB).toBe(4096);
    },
  );

  it.each(['512', '512GB', '0.5TiB', '524288Mi'])('disk %s', (size) => {
    expect(settingsOf(`disk: ${size}`).diskGiB).toBe(512);
  });

  it.each([
    '192.0.2.50 - 192.0.2.69 / 24',
    '192.0.2.50/24-192.0.2.69/24',
    '192.0.2.50-69/24',
    '192.0.2.50–192.0.2.69/24',
    '192.0.2.50..192.0.2.69/24',
    '192.0.2.50 to 192.0.2.69/24',
  ])('range %s', (range) => {
    const spec = specOf(`network: { addresses: ${range}, gateway: 192.0.2.1/24 }`);
    expect(spec.network.addresses).toEqual({ first: '192.0.2.50', last: '192.0.2.69', prefix: 24 });
  });

  it.each([
    ['bc-24-11-00-08-0a', 'BC:24:11:00:08:0A'],
    ['bc24.1100.080a', 'BC:24:11:00:08:0A'],
    ['02:24:11:00:08:00', '02:24:11:00:08:00'],
    ['022411000800', '02:24:11:00:08:00'],
    ['02241100e800', '02:24:11:00:E8:00'],
  ])('MAC %s', (written, mac) => {
    expect(specOf(`controlPlane: { machines: [mac: ${written}] }`).pools[0].entries[0].mac).toBe(
      mac,
    );
  });

  it('reads booleans, quoted numbers, choices in any case, and a lone item', () => {
    const spec = specOf(
      network('dhcp: Yes, kubeProxy: off, cni: Cilium, vlan: "010", dns: 192.0.2.53'),
    );
    const expected = { dhcp: true, kubeProxy: false, cni: 'cilium', vlan: 10, dns: ['192.0.2.53'] };
    expect(spec.network).toMatchObject(expected);
  });

  it('keeps names and labels that look like numbers or booleans', () => {
    expect(specOf('name: 007').name).toBe('007');
    const { labels } = settingsOf('labels: { v: 1.10, gpu: yes, 1e3: 0x1F, none: }');
    expect(labels).toEqual({ v: '1.10', gpu: 'yes', '1e3': '0x1F', none: '' });
  });

  it('reads taints, tags, addresses of services and mirrors', () => {
    expect(settingsOf('taints: [a.io/b=c:noschedule, d:NoExecute]').taints).toEqual([
      { key: 'a.io/b', value: 'c', effect: 'NoSchedule' },
      { key: 'd', effect: 'NoExecute' },
    ]);
    expect(settingsOf('tags: [Prod, prod, k8s]').tags).toEqual(['prod', 'k8s']);
    const { addons, mirrors } = specOf({
      addons: { metallb: { addresses: ['192.0.2.200 - 210', '192.0.2.8', '192.0.2.16/28'] } },
      mirrors: { downloads: 'http://192.0.2.5:8080/files/' },
    });
    const addresses = ['192.0.2.200-192.0.2.210', '192.0.2.8/32', '192.0.2.16/28'];
    expect(addons.metallb.addresses).toEqual(addresses);
    expect(mirrors.downloads).toBe('http://192.0.2.5:8080/files');
  });

  it('splits a bundle of certificates, and repairs lines that YAML folded', () => {
    const pem = (body: string) =>
      `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;
    const bundle = `subject=CN=One\n${pem('QUJD')}${pem('REVG').replaceAll('\n', ' ')}`;
    const { mirrors } = specOf({ mirrors: { caCertificates: [bundle] } });
    expect(mirrors.caCertificates).toEqual([pem('QUJD'), pem('REVG')]);
  });

  it("keeps a public key's comment harmless", () => {
    const { ssh } = specOf({ ssh: { authorizedKeys: "ssh-ed25519  QUJD Jo's $(laptop)\n" } });
    expect(ssh.authorizedKeys).toEqual(['ssh-ed25519 QUJD Jo_s __laptop_']);
  });

  it('follows aliases and merge keys, where a written key wins', () => {
    const { pools } = specOf(
      'workers:\n  a: &big { count: 1, cpu: 8, disk: 64 }\n  b: { cpu: 4, <<: [*big, { disk: 9 }] }\n  c: *big',
    );
    const sizes = pools.map(({ entries: [{ settings }] }) => `${settings.cpu} ${settings.diskGiB}`);
    expect(sizes.slice(1)).toEqual(['8 64', '4 64', '8 64']);
  });
});

describe('raw configs', () => {
  it('keeps file modes as text for k3s and cloud-init', () => {
    const { k3s } = specOf('k3s: { config: { write-kubeconfig-mode: 0644, debug: yes, v: 2 } }');
    expect(k3s.config).toEqual({ 'write-kubeconfig-mode': '0644', debug: true, v: 2 });
    const { cloudInit } = settingsOf(
      'cloudInit: { write_files: [permissions: 0o600], runcmd: [[tso, off]], package_upgrade: no }',
    );
    const expected = { write_files: [{ permissions: '0600' }], runcmd: [['tso', 'off']] };
    expect(cloudInit).toEqual({ ...expected, package_upgrade: false });
  });

  it('gives Helm what it would have read, and keeps tags whole', () => {
    const values =
      '{ mode: 0644, tag: 1.10, sha: 12e4567, share: 0.5, on: on, quoted: "no", gone: ~ }';
    const { addons } = specOf(`addons: { charts: { a: { chart: ./a, values: ${values} } } }`);
    const expected = { mode: 420, tag: '1.10', sha: '12e4567', share: 0.5, on: true };
    expect(addons.charts.a.values).toEqual({ ...expected, quoted: 'no', gone: null });
  });

  it('keeps the word off for Talos', () => {
    const { talos } = specOf('distribution: talos\ntalos: { patches: { all: [auto: off] } }');
    expect(talos.patches.all).toEqual([{ auto: 'off' }]);
  });
});
