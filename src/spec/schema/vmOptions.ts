import { VM_OPTIONS, type VmOption } from '../vmOptions';
import { annotate, raw, type JsonSchema } from './builders';

const TYPES: Record<VmOption['kind'], string[]> = {
  flag: ['boolean', 'integer', 'string', 'null'],
  number: ['number', 'string', 'null'],
  text: ['string', 'integer', 'null'],
};

const properties = [...VM_OPTIONS].map(([name, { kind, description, indexes }]) => {
  const json: JsonSchema = { type: TYPES[kind], description };
  return [name.replace('#', `${indexes?.[0]}`), json] as const;
});

/** A raw config, so that `checkVmOptions` can say what to use instead of a refused option. */
export const vmOptions = annotate(raw({ wordsAreBooleans: true, fileModes: 'text' }), {
  json: { type: ['object', 'null'], properties: Object.fromEntries(properties) },
});
