import { isPair, visit, type Document, type ScalarTag, type Tags } from 'yaml';

const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

/** Only extensions can hold numbers, which an authentication plugin would not accept as strings. */
export function readNumbersInExtensions(yaml: Document): void {
  visit(yaml, {
    Scalar(key, scalar, path) {
      const isNumber = scalar.type === 'PLAIN' && !scalar.tag && DECIMAL.test(scalar.source ?? '');
      if (key === 'key' || !isNumber) return;
      const isInExtension = path.some((node) => isPair(node) && String(node.key) === 'extension');
      if (isInExtension) scalar.value = Number(scalar.source);
    },
  });
}

/** Writes back a number that `readNumbersInExtensions` read. It never parses numbers. */
const NUMBER: ScalarTag = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: (value) => typeof value === 'number',
  resolve: (text) => text,
  stringify: ({ source, value }) => source ?? String(value),
};

/** Keeps numbers and dates as text, so that they are written back exactly as typed. */
export function withoutNumbersAndDates(tags: Tags): Tags {
  const kept = tags.filter(
    (tag) => typeof tag === 'string' || !/:(int|float|timestamp)$/.test(tag.tag),
  );
  return [...kept, NUMBER];
}
