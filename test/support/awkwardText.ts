import fc from 'fast-check';

/** Characters and strings that are special to shells, YAML or line readers. */
export const AWKWARD_PIECES = [
  ...' \t\n\r:-#\'"\\$`;&|<>*!%@=~,[]{}?._01éa😀\u0085\u2028\ufeff\u00a0\u007f\u001b\uffff',
  ...['---', '<<', 'no', 'On', 'null', '0x1F', '1e3', '2026-01-02', '12:30', '\n\n', '$(id)'],
];

export const awkwardText = fc.string({ unit: fc.constantFrom(...AWKWARD_PIECES), maxLength: 8 });
