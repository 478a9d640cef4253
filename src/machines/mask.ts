/** Masks the secrets in raw settings: embedded secrets, and values that look like secrets. */
import { isEmbeddedSecret } from '../spec/secrets';
import { isRawMap } from '../spec/settings';
import { maskUrls } from '../support/urls';
import { MASKED } from './system';

const SECRET_NAME =
  /passw|passphrase|secret|token|private|credential|(access|api|auth|certificate|join|preshared)[-_]?key/i;
/** These keys hold credentials only as a string. As a map, `auth` has settings of its own. */
const SECRET_TEXT_NAME = /^(auth|authorization|datastore-endpoint)$/i;
const HARMLESS_NAME = /(file|path|ttl|dir|provider-config)$/i;
const PASSWORD_IN_URL = /(:\/\/[^\s:/@]*:)\S+@/g;
/** The text before a value in a command or a file: `name=`, `name: `, `"name":` or `--name `. */
const NAMED_VALUE =
  /(?<![\w.-])([\w.-]+)(?:["']?[ \t]*=|["']:|:[ \t]| (?<=--[\w.-]+ )(?!-))[ \t]*(?=\S)/g;
const FLAG = /^(-{0,2}[\w.-]+)=./;
const SWITCH = /^(true|false)(,|$)/;
const BARE_FLAG = /^--[\w.-]+$/;
const SECRET_CONTENT = /-----BEGIN [A-Z\d ]*PRIVATE KEY-----|\bkind"?: ?["']?Secret\b/;

function isSecretName(name: unknown): boolean {
  return typeof name === 'string' && SECRET_NAME.test(name) && !HARMLESS_NAME.test(name);
}

/** The end of a secret cannot be detected, so this masks the rest of the line too. */
function maskLine(line: string): string {
  for (const { 0: lead, 1: name, index } of line.matchAll(NAMED_VALUE)) {
    const start = index + lead.length;
    if (isSecretName(name) && !SWITCH.test(line.slice(start))) return line.slice(0, start) + MASKED;
  }
  return line;
}

function maskText(text: string): string {
  // Talos keeps its keys in base64.
  const decoded = Buffer.from(text, 'base64').toString('latin1');
  if (SECRET_CONTENT.test(text) || SECRET_CONTENT.test(decoded)) return MASKED;
  const flag = FLAG.exec(text)?.[1];
  if (isSecretName(flag)) return `${flag}=${MASKED}`;
  const withoutLogins = maskUrls(text).replace(PASSWORD_IN_URL, `$1${MASKED}@`);
  return withoutLogins.split('\n').map(maskLine).join('\n');
}

/** As in `[--token, abc]`. */
function isValueOfSecretFlag(before: unknown, item: unknown): boolean {
  const isFlag = (word: unknown): boolean => typeof word === 'string' && word.startsWith('-');
  return isSecretName(before) && BARE_FLAG.test(String(before)) && !isFlag(item);
}

function maskValue(value: unknown, isSecret: boolean): unknown {
  if (isEmbeddedSecret(value)) return MASKED;
  if (Array.isArray(value)) {
    return value.map((item, index) =>
      maskValue(item, isSecret || isValueOfSecretFlag(value[index - 1], item)),
    );
  }
  if (isRawMap(value)) {
    const entries = Object.entries(value).map(([key, item]) => {
      // kubeadm writes a flag as a `name` and a `value`.
      const name = key === 'value' ? value.name : key;
      const isLogin = typeof item === 'string' && SECRET_TEXT_NAME.test(key);
      return [key, maskValue(item, isSecret || isLogin || isSecretName(name))];
    });
    return Object.fromEntries(entries);
  }
  if (typeof value !== 'string' && typeof value !== 'number') return value;
  if (isSecret) return MASKED;
  return typeof value === 'string' ? maskText(value) : value;
}

export function mask<Settings>(settings: Settings): Settings {
  return maskValue(settings, false) as Settings;
}
