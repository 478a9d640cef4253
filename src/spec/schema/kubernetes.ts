import { raw, text } from './builders';

export const version = text('a version such as v1.34.3 or 1.34', /^[Vv]?\d+\.\d+[\w.+-]*$/, 64);
export const kubernetesConfig = raw({ wordsAreBooleans: true, fileModes: 'number' });
