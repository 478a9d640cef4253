import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, it } from 'vitest';

const eslint = new ESLint({ overrideConfig: typescript.configs.disableTypeChecked });

it.each([
  ['src/machines/a.ts', '../proxmox/client', true],
  ['src/proxmox/a.ts', '../engine/run/graph', false],
  ['src/engine/planner/a.ts', '../../simulator/simulator', false],
  ['src/simulator/a.ts', '../proxmox/client', false],
  ['src/engine/a.ts', 'vscode', false],
  ['src/engine/a.ts', 'node:net', false],
  ['src/engine/schedule/a.ts', '../steps/machine', true],
  ['src/engine/steps/a.ts', '../schedule/phases', false],
  ['src/engine/observe/a.ts', '../planner/apply', false],
  ['src/operations/a.ts', '../engine/run/graph', true],
  ['src/engine/run/a.ts', '../../operations/apply', false],
  ['src/cli/a.ts', '../operations/apply', true],
  ['src/spec/a.ts', 'node:fs', false],
  ['src/extension/tree/a.ts', '../ui/text', true],
  ['src/extension/ui/a.ts', '../tree/row', false],
  ['src/extension/ui/a.ts', '../services', false],
  ['src/extension/ui/a.ts', '../../services/service', true],
  ['src/extension/tree/a.ts', '../unlisted/a', false],
  ['src/extension/language/text/a.ts', '../ids', true],
  ['src/extension/language/text/a.ts', '../../commands/table', false],
  ['src/extension/services.ts', './runs/runs', true],
  ['src/extension/services.ts', './tree/view', false],
  ['src/extension/tree/a.ts', 'vscode', true],
  ['src/extension/tree/a.ts', '../../cli/program', false],
  ['src/extension/tree/a.ts', 'node:net', false],
])('lets %s import %s: %s', async (filePath, source, isAllowed) => {
  const [{ messages }] = await eslint.lintText(`import '${source}';\n`, { filePath });
  expect(messages.map(({ ruleId }) => ruleId)).toEqual(isAllowed ? [] : ['no-restricted-imports']);
});

it.each([
  ["export type { Row } from '../tree/row';", 'no-restricted-imports'],
  ["import type { Row } from '../tree/row';\nexport type Rows = Row[];", 'no-restricted-imports'],
  ["await import('../tree/row');", 'no-restricted-syntax'],
])('refuses a later folder in %s', async (code, rule) => {
  const [{ messages }] = await eslint.lintText(code, { filePath: 'src/extension/ui/a.ts' });
  expect(messages.map(({ ruleId }) => ruleId)).toEqual([rule]);
});

it.each([
  ["import type { Plan } from '../../engine/model/plan';\nexport type Plans = Plan[];", []],
  ["export { combine } from '../../engine/model/plan';", ['no-restricted-imports']],
  ["export type { RunEvent } from '../../engine/run/events';", ['no-restricted-imports']],
  ["await import('../../engine/model/plan');", ['no-restricted-syntax']],
])("lets a front end have only the types of the engine's model: %s", async (code, rules) => {
  for (const filePath of ['src/cli/commands/a.ts', 'src/extension/tree/a.ts']) {
    const [{ messages }] = await eslint.lintText(code, { filePath });
    expect(messages.map(({ ruleId }) => ruleId)).toEqual(rules);
  }
});
