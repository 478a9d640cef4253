import { expect, test } from 'vitest';
import { versionEdit } from '../../../src/extension/editor/versionEdit';
import { specsOf } from '../../../src/extension/specs/specMatching';

const saved = (fsPath, more = {}) => ({ uri: { fsPath }, name: 'lab', files: [], ...more });
const pathsOf = (...all) => specsOf(all, { name: 'Rack' }, 'lab').map(({ uri }) => uri.fsPath);

test('a copy of a spec is never preferred in silence, and a base gives way to its own child', () => {
  expect(pathsOf(saved('a'), saved('copy'))).toEqual(['a', 'copy']);
  expect(pathsOf(saved('a'), saved('copy', { connection: 'rack' }))).toEqual(['a', 'copy']);
  expect(pathsOf(saved('a'), saved('b', { connection: 'attic' }))).toEqual(['a']);
  expect(pathsOf(saved('base'), saved('child', { files: ['base'] }))).toEqual(['child']);
  const staging = saved('staging', { name: 'staging', files: ['base'] });
  expect(pathsOf(saved('base'), staging, saved('copy'))).toEqual(['base', 'copy']);
});

test.each([
  ['name: a\nversion: v1.34 # pinned\nx: 1\n', 'name: a\nversion: v1.34.3 # pinned\nx: 1\n'],
  ['"version": \'1.34\'\r\nname: a\r\n', 'version: v1.34.3\r\nname: a\r\n'],
  ['version:\nname: a\n', 'version: v1.34.3\nname: a\n'],
  [
    'distribution: k3s # small\nx:\n  y: 1\n',
    'distribution: k3s # small\nversion: v1.34.3\nx:\n  y: 1\n',
  ],
  ['  extends: b.yaml\n  name: a\n', '  extends: b.yaml\n  version: v1.34.3\n  name: a\n'],
  ['{ extends: b.yaml, name: a }', '{ extends: b.yaml, version: v1.34.3, name: a }'],
])('the version is written into %j', (before, after) => {
  const { start, end, text } = versionEdit(before, 'v1.34.3');
  expect(before.slice(0, start) + text + before.slice(end)).toBe(after);
});
