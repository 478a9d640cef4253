export const LANGUAGE_ID = 'slipway';
export const GENERATED_SCHEME = 'slipway-generated';

/** An old revision in a diff editor has the same language ID, but should not be checked. */
export const EDITABLE_SPECS = ['file', 'untitled'].map((scheme) => ({
  scheme,
  language: LANGUAGE_ID,
}));
