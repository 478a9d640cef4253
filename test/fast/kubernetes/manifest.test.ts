import { expect, it } from 'vitest';
import { parseManifest } from '../../../src/kubernetes/manifest';

const head = 'apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n';
const namesIn = (text) =>
  parseManifest(text, 'a.yaml').map(({ kind, metadata }) => `${kind} ${metadata.name}`);

it('reads several documents, lists and JSON', () => {
  const list =
    'apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]';
  const typed =
    '{"apiVersion": "v1", "kind": "ServiceList", "items": [{"metadata": {"name": "c"}}]}';
  const custom = 'apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: d}';
  const text = ['', head, '# Only a comment', list, typed, custom, ''].join('\n---\n');
  expect(namesIn(text)).toEqual(['Pod a', 'Secret b', 'Service c', 'AllowList d']);
});

it('drops what the API added to a saved object', () => {
  const saved = head.replace('name: a', 'name: a, uid: b, resourceVersion: "1", managedFields: []');
  expect(parseManifest(saved, 'a.yaml')[0].metadata).toEqual({ name: 'a' });
});

it.each([
  ['0644', 420],
  ['0o644', 420],
  ['yes', true],
  ['"yes"', 'yes'],
  ['2024-01-02', '2024-01-02'],
  ['12:30', '12:30'],
  ['.', '.'],
  ['e5', 'e5'],
  ['1.5', 1.5],
  ['1e3', 1000],
  ['1.2.3', '1.2.3'],
  ['{<<: {a: 1}, b: 2}', { a: 1, b: 2 }],
  ['{1: a, y: b}', { 1: 'a', y: 'b' }],
])('reads %s as Kubernetes does', (written, value) => {
  expect(parseManifest(`${head}value: ${written}`, 'a.yaml')[0].value).toEqual(value);
});

it.each([
  ['<html>Not found</html>', 'line 1: The document is not a Kubernetes object'],
  ['apiVersion: v1\nkind: Pod', 'has no metadata'],
  [head.replace('name: a', 'generateName: a'), 'has no valid metadata.name'],
  [head.replace('name: a', 'name: ".."'), 'has no valid metadata.name'],
  [head.replace('name: a', 'name: a, namespace: ../b'), 'has no valid metadata.namespace'],
  [`${head}value: *absent`, 'Unresolved alias'],
  [`${head}value: &self [*self]`, 'refers to itself'],
])('refuses %j', (text, message) => {
  expect(() => parseManifest(text, 'a.yaml')).toThrow(message);
});

it('names the line of a syntax error without quoting it', () => {
  const broken = () => parseManifest(`${head}password: hunter2: more\n`, 'a.yaml');
  expect(broken).toThrow('a.yaml, line 4: ');
  expect(broken).not.toThrow('hunter2');
});
