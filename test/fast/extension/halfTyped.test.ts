// @module-tag e2e
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { previewCluster } from '../../../src/operations/preview/preview';
import { recentReads } from '../../../src/operations/preview/recentReads';
import { fixesFor } from '../../../src/extension/language/text/fixes';
import { poolHoverAt } from '../../../src/extension/language/text/poolHover';
import { slotAt } from '../../../src/extension/language/text/slot';
import { SpecText } from '../../../src/extension/language/text/specText';
import {
  outline,
  schemaCompletions,
  schemaHover,
} from '../../../src/extension/language/text/yamlService';
import { startWorld } from '../../support/world';
import { editedExample } from '../spec/editedExamples';
import { EXAMPLES } from '../spec/specs';

const cutExample = fc
  .tuple(fc.constantFrom(...EXAMPLES), fc.nat())
  .map(([{ text }, length]) => text.slice(0, length % text.length));

it(
  'completion, hover, outline, problems and fixes cope with any half-typed example',
  { tags: ['slow'], timeout: 240_000 },
  async () => {
    const world = await startWorld();
    const seen = { slots: 0, pools: 0, completions: 0, live: 0, fixes: 0 };

    async function exercise(client, source: string, lineSeed: number, columnSeed: number) {
      const text = new SpecText(source);
      const live = text.spec && (await previewCluster(client, text.spec));
      const problems = [...text.problems, ...(live?.problems ?? []).map(text.locate)];
      const fixes = problems.flatMap((problem) => fixesFor(text, problem));
      const line = lineSeed % text.lines.length;
      const position = { line, character: columnSeed % (text.lines[line].length + 1) };
      const slots = text.lines.flatMap((written, index) => {
        const mayHaveOffers = /host|storage|bridge|template|vmid/.test(written);
        return (
          (mayHaveOffers &&
            slotAt(text, { line: index, character: written.lastIndexOf(' ') + 1 })) ||
          []
        );
      });
      const pools = text.lines.flatMap(
        (_, index) => poolHoverAt(text, { line: index, character: 3 }, live?.machines) ?? [],
      );
      const spans = [
        ...problems,
        ...[...fixes, ...slots, ...pools, slotAt(text, position) ?? []]
          .flat()
          .map(({ span }) => span),
      ];
      for (const { line, column, endColumn } of spans) {
        expect([1, column, endColumn, text.lines[line - 1].length + 1]).toSatisfy((bounds) =>
          bounds.every((bound, index) => bound >= (bounds[index - 1] ?? 0)),
        );
      }
      for (const { markdown } of pools) expect(markdown).not.toMatch(/undefined|NaN|\[object/);
      await schemaHover(source, position);
      await outline(source);
      seen.completions += (await schemaCompletions(source, position)).length;
      seen.slots += slots.length;
      seen.pools += pools.length;
      seen.live += live?.problems.length ?? 0;
      seen.fixes += fixes.length;
    }

    await world.withSession(({ client }) => {
      const sources = fc.oneof(
        { arbitrary: editedExample, weight: 3 },
        { arbitrary: cutExample, weight: 1 },
      );
      const property = fc.asyncProperty(sources, fc.nat(), fc.nat(), (...input) =>
        exercise(recentReads(client), ...input),
      );
      return fc.assert(property, { seed: 4, numRuns: 200 });
    });
    expect(Object.entries(seen).filter(([, count]) => count < 3)).toEqual([]);
  },
);
