import { expect, it } from 'vitest';
import { asStored } from '../../../src/distributions/kubeadm/storedConfig';
import { maskedDifferences } from '../../../src/machines/maskedDifferences';
import { differences } from '../../../src/support/differences';

const SECRET = { $secret: { env: 'X' } };
const PEM = Buffer.from('-----BEGIN ED25519 PRIVATE KEY-----\nhidden').toString('base64');

it('lists the keys that are changed, added and removed', () => {
  const from = { same: [1], a: { 'b.c': 1, gone: true } };
  expect(differences(from, { same: [1], a: { 'b.c': 2 }, new: { x: null } }, 'top')).toEqual([
    { key: 'top.a["b.c"]', from: 1, to: 2 },
    { key: 'top.a.gone', from: true },
    { key: 'top.new.x', to: null },
  ]);
});

it.each([
  { token: 'hidden' },
  { ca: { key: PEM } },
  { 'datastore-endpoint': 'mysql://tcp(hidden)/kine' },
  { proxy: 'http://me:hidden@192.0.2.1' },
  { args: ['oidc-client-secret=hidden'] },
  { extraArgs: [{ name: 'bind-password', value: 'hidden' }] },
  { 'vpn-auth': 'name=tailscale,joinKey=hidden' },
  { runcmd: ['tailscale up --authkey=hidden'] },
  { runcmd: ['agent --token hidden'] },
  { command: ['agent', '--token', 'hidden'] },
  { content: '[registry.auth]\n  password = "two hidden words"\n' },
  { content: 'USER=me\nAPI_TOKEN=hidden\n' },
  { content: '{"user":"me","password":"hidden"}' },
  { contents: 'items:\n  - kind: "Secret"\n    data: { a: hidden }' },
  { registry: { auth: 'hidden' } },
  { contents: 'kind: Secret\ndata: { a: hidden }' },
])('shows neither side of %j', (config) => {
  const details = [...maskedDifferences(config, {}), ...maskedDifferences({}, config)];
  expect(details).toHaveLength(2);
  expect(JSON.stringify(details)).not.toMatch(new RegExp(`hidden|${PEM}`));
});

it.each([
  'feature-gates=A=true,ServiceAccountTokenJTI=false,B=true',
  'ghcr.io/external-secrets/external-secrets:v1',
  'agent --token-file /etc/token --verbose',
  'kind: SecretStore',
])('shows %s', (text) => {
  expect(maskedDifferences({}, { text })).toEqual([{ key: 'text', to: text }]);
});

it('hides both values of a key that was a secret, also in a list or a named document', () => {
  const former = ['raw.bucket', 'raw.patches[1].files[0].content', 'raw.patches[2].peer'];
  const config = (text) => ({ bucket: text, files: [{ content: text }], 'Link/a': { peer: text } });
  const details = maskedDifferences(config('old'), config('new'), '', { current: [], former });
  expect(details.map(({ from, to }) => [from, to])).toEqual(
    Array(3).fill(['<secret>', '<changed secret>']),
  );
});

it('shows the plain items of a list whose secret has moved', () => {
  const keys = { current: ['raw.args[2]'], former: [] };
  expect(
    maskedDifferences({ args: ['a', 'hidden'] }, { args: ['a', 'b', SECRET] }, '', keys),
  ).toEqual([{ key: 'args', from: ['a', '<secret>'], to: ['a', 'b', '<secret>'] }]);
  expect(maskedDifferences({ args: ['hidden'] }, { args: [SECRET] }, '', keys)).toEqual([]);
});

it("takes kubeadm's spelling of a value for that value", () => {
  const has = { period: '1m30s', other: '1m0s', resolvConf: '/run/systemd/resolve/resolv.conf' };
  const wanted = asStored({ period: '90s', other: '2m', readOnlyPort: 0 }, has);
  expect(differences(has, wanted)).toEqual([{ key: 'other', from: '1m0s', to: '2m' }]);
});
