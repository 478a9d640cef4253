import path from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  readGuestKubeconfig,
  readKubeconfigFile,
} from '../../../../src/kubernetes/kubeconfig/access';
import { describeError } from '../../../../src/support/errors';
import { accessTo, kubeconfigOf, pem, temporaryHome } from './fixtures';

const k3s = kubeconfigOf('lab');
const expected = accessTo('lab', { server: 'https://127.0.0.1:6443' });
const withUserKey = (line) => `${k3s}    ${line}\n`;
const withClusterKey = (line) => k3s.replace('    server:', `    ${line}\n    server:`);

describe("a guest's kubeconfig", () => {
  test('gives the current context', () => {
    expect(readGuestKubeconfig(k3s, 'k3s.yaml')).toEqual(expected);
  });

  test.each([
    ['exec', withUserKey('exec: {command: helper}')],
    ['auth-provider', withUserKey('auth-provider: {name: oidc}')],
    ['tokenFile', withUserKey('tokenFile: token.txt')],
    ['client-key', withUserKey('client-key: admin.key')],
    ['client-certificate', withUserKey('client-certificate: admin.crt')],
    ['certificate-authority', withClusterKey('certificate-authority: ca.crt')],
    ['exec', withUserKey('<<: {exec: {command: helper}}')],
  ])('is refused with %s', (key, text) => {
    expect(() => readGuestKubeconfig(text, 'k3s.yaml on cp-1')).toThrow(
      `Slipway rejected k3s.yaml on cp-1, because it uses ${key}.`,
    );
  });

  test.each(['proxy-url: http://192.0.2.9:3128', 'insecure-skip-tls-verify: true'])(
    'does not bring %s',
    (line) => expect(readGuestKubeconfig(withClusterKey(line), 'k3s.yaml')).toEqual(expected),
  );

  test.each([
    ['it has no context', ''],
    ['it is not a map', 'Permission denied'],
    ['it has no context "gone"', k3s.replace('current-context: default', 'current-context: gone')],
    ['is not base64-encoded PEM', k3s.replace(/(client-key-data:).*/, '$1 DATA+OMITTED')],
    ['is not base64-encoded PEM', k3s.replace(/(client-key-data:.*)/, '$1 and more')],
    ['neither a token nor', k3s.replace(/.*client-key-data:.*/, '')],
    ['not an https URL', k3s.replace('https:', 'http:')],
    ['line 21 repeats a key with a different value', k3s + kubeconfigOf('other')],
    ['line 20 starts a second YAML document', `${k3s}---\n${k3s}`],
    ['larger than 1 MiB', k3s + '#'.repeat(2 ** 20)],
  ])('says that %s', (reason, text) => {
    expect(() => readGuestKubeconfig(text, 'k3s.yaml')).toThrow(reason);
  });
});

describe("the user's own file", () => {
  test('has its paths resolved against its folder, and keeps exec', async () => {
    const home = temporaryHome();
    home.write(pem('authority'), 'work/pki/ca.crt');
    const file = home.write(
      `clusters: [{name: c, cluster: {server: "https://a.example", certificate-authority: pki/ca.crt, proxy-url: "http://p.example"}}]
users: [{name: u, user: {tokenFile: token, exec: {command: ./bin/login, args: ["80"]}}}]
contexts: [{name: only, context: {cluster: c, user: u, namespace: web}}]`,
      'work/config',
    );
    expect(await readKubeconfigFile(file)).toMatchObject({
      certificateAuthority: pem('authority'),
      proxyUrl: 'http://p.example',
      namespace: 'web',
      otherUserSettings: {
        tokenFile: path.join(home.folder, 'work', 'token'),
        exec: { command: path.join(home.folder, 'work', 'bin', 'login'), args: ['80'] },
      },
    });
  });

  test.each([
    ['a BOM', `\uFEFF${k3s}`],
    ['CRLF', k3s.replaceAll('\n', '\r\n')],
    ['CR', k3s.replaceAll('\n', '\r')],
    ['UTF-16', Buffer.from(`\uFEFF${k3s}`, 'utf16le')],
  ])('may be saved with %s', async (_how, content) => {
    expect(await readKubeconfigFile(temporaryHome().write(content))).toMatchObject(expected);
  });

  test('is never quoted in an error', async () => {
    const file = temporaryHome().write('users:\n- user: {token: "hunter2" x}\n');
    const error = await readKubeconfigFile(file).catch(describeError);
    expect(error).toContain('line 2 is not valid YAML');
    expect(error).not.toContain('hunter2');
  });
});
