import { readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { contributes } from '../../../package.json';
import { COMMANDS } from '../../../src/extension/commands/table';

const declared = contributes.commands.map(({ command }) => command);

test('package.json declares the commands that are registered, all under Proxmox', () => {
  expect(declared.toSorted()).toEqual(Object.keys(COMMANDS).sort());
  expect(new Set(contributes.commands.map(({ category }) => category))).toEqual(
    new Set(['Proxmox']),
  );
});

test('menus and the welcome view name only those commands', () => {
  const inMenus = Object.values(contributes.menus).flatMap((items) => items.map((i) => i.command));
  const inWelcome = JSON.stringify(contributes.viewsWelcome).match(/(?<=command:)[\w.]+/g);
  expect(declared).toEqual(expect.arrayContaining([...inMenus, ...inWelcome]));
});

test('no workspace can change a setting', () => {
  for (const { scope } of Object.values(contributes.configuration.properties)) {
    expect(['application', 'machine']).toContain(scope);
  }
});

test('the manual lists every command and setting', () => {
  const pages = readdirSync('docs').filter((name) => name.endsWith('.md'));
  const manual = pages.map((name) => readFileSync(`docs/${name}`, 'utf8')).join('\n');
  const names = [...declared, ...Object.keys(contributes.configuration.properties)];
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test('activation runs no library and none of the engine', async () => {
  const main = 'src/extension/main.ts';
  const { metafile } = await build({
    entryPoints: [main],
    bundle: true,
    packages: 'external',
    platform: 'node',
    metafile: true,
    write: false,
  });
  const loaded = new Set([main]);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) {
      if (kind !== 'dynamic-import') loaded.add(path);
    }
  }
  expect(loaded).toContain('src/extension/tree/view.ts');
  const isLight = /^(vscode$|node:|src\/(extension|support)\/|src\/proxmox\/(errors|hints))/;
  expect([...loaded].filter((path) => !isLight.test(path))).toEqual([]);
});

test("every operation on a cluster is in the menu of its row, whatever its spec's state", () => {
  const items = contributes.menus['view/item/context'].filter(({ when }) => {
    const pattern = /viewItem =~ \/(\^cluster.*)\/$/.exec(when)?.[1];
    return pattern && new RegExp(pattern).test('cluster k3s');
  });
  const operations = [
    ...['planCluster', 'provisionCluster', 'destroyCluster', 'startCluster', 'stopCluster'],
    ...['backUpCluster', 'restoreCluster', 'patchCluster', 'restartCluster', 'upgradeCluster'],
    ...['renewCertificates', 'revokeKey', 'drainHost', 'restoreHost', 'giveUpLostHost'],
    ...['replaceMachine', 'adoptMachine', 'uninstallAddon', 'deleteVolume'],
  ];
  expect(items.map(({ command }) => command)).toEqual(
    expect.arrayContaining(operations.map((name) => `slipway.${name}`)),
  );
});
