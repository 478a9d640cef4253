import { expect, test } from 'vitest';
import { kubectlPaths } from '../../../../src/kubernetes/kubeconfig/paths';
import { resolveServer } from '../../../../src/kubernetes/kubeconfig/server';

const existing =
  (...files) =>
  (file) =>
    files.includes(file);

test('new entries go to the first file that exists, or else the last', () => {
  const env = { KUBECONFIG: '/a::/missing:/b:/a:' };
  expect(kubectlPaths(env, 'linux', existing('/b'))).toEqual({
    files: ['/a', '/missing', '/b'],
    target: '/b',
  });
  expect(kubectlPaths(env, 'linux', existing('/b', '/a')).target).toBe('/a');
  expect(kubectlPaths(env, 'linux', existing()).target).toBe('/b');
});

test('Windows splits on semicolons outside quotes', () => {
  const { files } = kubectlPaths({ KUBECONFIG: 'C:\\a;;"D:\\b;c"' }, 'win32', existing());
  expect(files).toEqual(['C:\\a', 'D:\\b;c']);
});

test('Windows prefers the home that has a kubeconfig, then one that exists', () => {
  const env = { HOME: 'C:\\gone', HOMEDRIVE: 'H:', HOMEPATH: '\\me', USERPROFILE: 'C:\\Users\\me' };
  const target = (...files) => kubectlPaths(env, 'win32', existing(...files)).target;
  expect(target('H:\\me\\.kube\\config', 'C:\\Users\\me')).toBe('H:\\me\\.kube\\config');
  expect(target('H:\\me', 'C:\\Users\\me')).toBe('C:\\Users\\me\\.kube\\config');
});

test('says when there is nowhere to write', () => {
  expect(() => kubectlPaths({}, 'linux')).toThrow('no home folder');
  expect(() => kubectlPaths({ KUBECONFIG: '~/.kube/a' }, 'linux')).toThrow('does not expand "~"');
});

test.each([
  ['192.0.2.10', 'https://192.0.2.10:6443'],
  [' api.example:8443 ', 'https://api.example:8443'],
  ['api.example:443', 'https://api.example'],
  ['2001:db8::1', 'https://[2001:db8::1]:6443'],
  ['[2001:db8::1]:7443', 'https://[2001:db8::1]:7443'],
  ['https://api.example/k8s', 'https://api.example/k8s'],
])('the server %s becomes %s', (typed, url) => {
  expect(resolveServer('https://127.0.0.1:6443', typed)).toBe(url);
});

test.each(['', 'two words', 'ftp://api.example'])('the server "%s" is refused', (typed) => {
  expect(() => resolveServer('https://127.0.0.1:6443', typed)).toThrow(
    'is not a valid Kubernetes API address',
  );
});
