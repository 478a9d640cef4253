/** Reads the secrets that a spec points to. */
import { stat } from 'node:fs/promises';
import { MAX_SPEC_BYTES } from '../spec/limits';
import type { RawConfig, SecretReference, SpecPath } from '../spec/model';
import { formatPath } from '../spec/problems';
import { replaceSecrets, secretsIn, type NamedSecret } from '../spec/secrets';
import { isRawMap } from '../spec/settings';
import type { Activity } from '../support/activity';
import { isCancellation, SlipwayError } from '../support/errors';
import { formatBytes, MIB } from '../support/format';
import { isSopsFile } from '../support/sops';
import { decodeText, isGarbled, SAVE_AS_UTF8, whyGarbled } from '../support/text';
import { readStart, resolveLocal } from '../support/userFiles';
import { InstalledTools } from './installedTools';
import type { Environment } from './program';
import { decryptWithSops } from './sops';

const MAX_SOPS_BYTES = 32 * MIB;

/** The fault is in the spec or the file, so no other computer could read the secret either. */
export class UnusableSecretError extends SlipwayError {}

function checkUsable(name: string, value: string, source: string, encodingHint: string): void {
  const subject = `${name} is read from ${source}, which`;
  if (isGarbled(value)) {
    throw new UnusableSecretError(`${subject} ${whyGarbled(value)}.`, { hint: encodingHint });
  }
  if (isSopsFile(value)) {
    throw new UnusableSecretError(`${subject} is encrypted with SOPS.`, {
      hint: 'Refer to the encrypted file as { sops: PATH }.',
    });
  }
}

/** Removes the newline that an editor adds to a password. A private key must keep its last one. */
function withoutLineEnd(text: string): string {
  const line = text.replace(/[\r\n]+$/, '');
  return line.includes('\n') ? text : line;
}

/** A key may itself contain dots, as in `stringData.age.agekey`. */
function valueAt(map: RawConfig, key: string): unknown {
  if (Object.hasOwn(map, key)) return map[key];
  for (const [name, inner] of Object.entries(map)) {
    if (!key.startsWith(`${name}.`) || !isRawMap(inner)) continue;
    const found = valueAt(inner, key.slice(name.length + 1));
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Caches each secret, so use one reader for only one plan or one run. */
export class SecretReader {
  private readonly texts = new Map<string, Promise<string>>();
  private readonly tools: InstalledTools;

  constructor(private readonly where: { env: Environment; specFolder: string }) {
    this.tools = new InstalledTools(where.env);
  }

  /** After this call, the activity masks the secret. */
  async read({ path, reference }: NamedSecret, activity: Activity): Promise<string> {
    const name = `\`${formatPath(path)}\``;
    const secret = await this.once(reference, () => this.fetch(name, reference, activity));
    activity.conceal(secret);
    return secret;
  }

  /** For a plan, which may run without access to the secret. It then returns the error instead. */
  async peek(secret: NamedSecret, activity: Activity): Promise<string | SlipwayError> {
    const { reference } = secret;
    if ('file' in reference) {
      const path = resolveLocal(this.where.specFolder, reference.file);
      const found = await stat(path).catch(() => undefined);
      if (found && !found.isFile() && !found.isDirectory())
        return new SlipwayError(
          `${path} can be read only once, so Slipway reads it during the run, and not for the plan.`,
        );
    }
    try {
      return await this.read(secret, activity);
    } catch (error) {
      if (isCancellation(error) || !(error instanceof SlipwayError)) throw error;
      return error;
    }
  }

  /** A copy of the settings at `path`, with each embedded secret read. Never digest the result. */
  async reveal<Settings>(
    settings: Settings,
    path: SpecPath,
    activity: Activity,
  ): Promise<Settings> {
    const texts: string[] = [];
    for (const secret of secretsIn(settings, path)) texts.push(await this.read(secret, activity));
    let next = 0;
    return replaceSecrets(settings, path, () => texts[next++] ?? '');
  }

  /** A whole file, such as a manifest. The caller conceals the parts that are secret. */
  decrypt(written: string, activity: Activity, asJson = false): Promise<string> {
    const path = resolveLocal(this.where.specFolder, written);
    return this.once([path, asJson], async () => {
      const bytes = await readStart(path, 'encrypted text', MAX_SOPS_BYTES);
      if (bytes.length > MAX_SOPS_BYTES) {
        throw new UnusableSecretError(`${path} is larger than ${formatBytes(MAX_SOPS_BYTES)}.`, {
          hint: 'Keep the secrets in a smaller file.',
        });
      }
      if (!isSopsFile(decodeText(bytes))) {
        throw new UnusableSecretError(`${path} is not encrypted with SOPS.`, {
          hint: 'Encrypt it with `sops --encrypt --in-place`, or refer to it as { file: PATH }.',
        });
      }
      return decryptWithSops(this.tools, { path, asJson }, activity);
    });
  }

  private once(key: unknown, read: () => Promise<string>): Promise<string> {
    const text = this.texts.get(JSON.stringify(key)) ?? read();
    this.texts.set(JSON.stringify(key), text);
    return text;
  }

  private async fetch(name: string, from: SecretReference, activity: Activity): Promise<string> {
    if ('env' in from) return this.fromVariable(name, from.env);
    if ('file' in from) return this.fromFile(name, from.file);
    const text = from.key
      ? await this.fromSopsKey(name, from.sops, from.key, activity)
      : await this.decrypt(from.sops, activity);
    const value = withoutLineEnd(text);
    if (value) return value;
    throw new UnusableSecretError(`${name} is empty in ${from.sops}.`, {
      hint: 'Put the secret there with `sops edit`.',
    });
  }

  private fromVariable(name: string, variable: string): string {
    const value = this.where.env[variable] ?? '';
    checkUsable(name, value, variable, 'Set it from a terminal that uses UTF-8.');
    if (value) return value;
    throw new SlipwayError(`${name} is read from ${variable}, which is not set.`, {
      hint: 'Set that environment variable, then apply again.',
    });
  }

  private async fromFile(name: string, written: string): Promise<string> {
    const path = resolveLocal(this.where.specFolder, written);
    const bytes = await readStart(path, name, MAX_SPEC_BYTES);
    const value = withoutLineEnd(decodeText(bytes));
    if (!value || bytes.length > MAX_SPEC_BYTES) {
      throw new SlipwayError(`${path} is ${value ? 'too large' : 'empty'} for ${name}.`, {
        hint: 'Put the secret, and nothing else, in that file.',
      });
    }
    checkUsable(name, value, path, SAVE_AS_UTF8);
    return value;
  }

  private async fromSopsKey(
    name: string,
    written: string,
    key: string,
    activity: Activity,
  ): Promise<string> {
    const content: unknown = JSON.parse(await this.decrypt(written, activity, true));
    const value = isRawMap(content) ? valueAt(content, key) : undefined;
    if (typeof value === 'string' || Number.isSafeInteger(value)) return String(value);
    const lack = value === undefined ? 'has no key' : 'has no string at the key';
    throw new UnusableSecretError(`${name} is read from ${written}, which ${lack} ${key}.`, {
      hint: 'Specify the dotted path of a single value, such as stringData.token. If the value is a number, put it in quotes.',
    });
  }
}
