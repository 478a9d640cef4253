/** Hides secrets that were typed straight into a spec's raw settings. */
import { descriptors } from '../../distributions/descriptors';
import { MASKED } from '../../machines/system';
import type { ClusterSpec, Machine } from '../../spec/model';
import { sectionOf } from '../../spec/rules';
import { isEmbeddedSecret, replaceSecrets } from '../../spec/secrets';
import { isRawMap } from '../../spec/settings';
import { maskUrls } from '../../support/urls';

const SECRET_NAME = /passw|passphrase|secret|token|private|(access|api|auth|certificate)[-_]?key/i;
const HARMLESS_NAME = /(file|path|ttl)$/i;
const PASSWORD_IN_URL = /(:\/\/[^\s:/@]*:)\S+@/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----/;

function isSecretName(name: unknown): boolean {
  return typeof name === 'string' && SECRET_NAME.test(name) && !HARMLESS_NAME.test(name);
}

function maskValue(value: unknown, isSecret: boolean): unknown {
  if (isEmbeddedSecret(value)) return MASKED;
  if (Array.isArray(value)) return value.map((item) => maskValue(item, isSecret));
  if (isRawMap(value)) {
    const entries = Object.entries(value).map(([key, item]) => {
      // kubeadm writes a flag as a `name` and a `value`.
      const name = key === 'value' ? value.name : key;
      return [key, maskValue(item, isSecret || isSecretName(name))];
    });
    return Object.fromEntries(entries);
  }
  if (typeof value === 'number' && isSecret) return MASKED;
  if (typeof value !== 'string') return value;
  if (isSecret || PRIVATE_KEY.test(value)) return MASKED;
  return maskUrls(value).replace(PASSWORD_IN_URL, `$1${MASKED}@`);
}

function mask<Settings>(settings: Settings): Settings {
  return maskValue(settings, false) as Settings;
}

export function maskSpec(spec: ClusterSpec): ClusterSpec {
  const sections = descriptors.map((one) => [one.name, mask(sectionOf(spec, one))] as const);
  const mirrors = replaceSecrets(spec.mirrors, [], () => MASKED);
  return { ...spec, mirrors, ...Object.fromEntries(sections) };
}

export function maskMachine(machine: Machine): Machine {
  const { entry } = machine;
  const settings = { ...entry.settings, cloudInit: mask(entry.settings.cloudInit) };
  return { ...machine, entry: { ...entry, settings } };
}
