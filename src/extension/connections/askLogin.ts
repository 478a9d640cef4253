import type { Session } from '../../machines/access/session';
import { getVersion } from '../../proxmox/cluster';
import type { PasswordCredentials, ProxmoxConnection } from '../../proxmox/connection';
import { unquote } from '../../proxmox/endpoint';
import { getPermissions } from '../../proxmox/permissions';
import { SlipwayError } from '../../support/errors';
import { ask, choose } from '../ui/prompts';
import { askCode, QUESTIONS } from './questions';
import type { StoredConnection } from './store';

type Credentials = ProxmoxConnection['credentials'];

/** Opens a session on the server that the user is logging in to. */
type Open = (credentials: Credentials) => Promise<Session>;

/** Credentials that Proxmox has accepted. */
export interface TestedLogin {
  login: StoredConnection['login'];
  secret: string;
  /** The caller keeps it or closes it. */
  session: Session;
  version: string;
  hasPrivileges: boolean;
}

class CodeNeededError extends SlipwayError {}

async function test(
  open: Open,
  credentials: Credentials,
  signal: AbortSignal,
): Promise<TestedLogin> {
  const session = await open(credentials);
  try {
    const version = await getVersion(session.client, signal);
    const permissions = await getPermissions(session.client, signal);
    return {
      login: { kind: credentials.kind, user: session.client.user },
      secret: credentials.kind === 'token' ? credentials.token : credentials.password,
      session,
      version: version.text,
      hasPrivileges: !permissions.isEmpty,
    };
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** Proxmox shows a token's ID and secret separately, but scripts join them. Accepts both forms. */
async function askToken(title: string, open: Open): Promise<TestedLogin> {
  const idOrLogin = await ask<string | TestedLogin>({
    title,
    prompt: 'Enter the token ID from Datacenter > Permissions > API Tokens.',
    placeholder: 'user@realm!name',
    // Matches a complete token, or a secret on its own.
    holdsSecret: (text) => /=|[\da-f]{8}-[\da-f]{4}-/i.test(text),
    accept(text, signal) {
      if (text.includes('=')) return test(open, { kind: 'token', token: text }, signal);
      if (/^\S+@\S+!\S+$/.test(unquote(text))) return unquote(text);
      throw new SlipwayError('A token ID is written as user@realm!name, such as root@pam!slipway.');
    },
  });
  if (typeof idOrLogin !== 'string') return idOrLogin;
  return ask({
    title,
    prompt: `Enter the secret of ${idOrLogin}.`,
    password: true,
    accept: (secret, signal) =>
      test(open, { kind: 'token', token: `${idOrLogin}=${unquote(secret)}` }, signal),
  });
}

/** `use` receives the credentials. An error that it throws appears under the password box. */
export async function askUserAndPassword<Answer>(
  title: string,
  use: (credentials: PasswordCredentials, signal: AbortSignal) => Answer | Promise<Answer>,
  reason = '',
): Promise<Answer> {
  const username = await ask({
    title,
    prompt: `${reason} Enter the user name, including the realm.`.trim(),
    placeholder: 'root@pam',
    accept(text) {
      if (/^\S+@\S+$/.test(text.trim())) return text.trim();
      throw new SlipwayError(
        'Enter name@pam for a Linux account, or name@pve for a Proxmox account.',
      );
    },
  });
  return ask({
    title,
    prompt: `Enter the password for ${username}.`,
    password: true,
    accept(password, signal) {
      const askTotp = (): Promise<string> => QUESTIONS.totp(username);
      return use({ kind: 'password', username, password, askTotp }, signal);
    },
  });
}

/** Each attempt logs in separately, so a wrong password or code appears under the right box. */
async function askPassword(title: string, open: Open): Promise<TestedLogin> {
  async function testWith(
    credentials: PasswordCredentials,
    code: string | undefined,
    signal: AbortSignal,
  ): Promise<TestedLogin> {
    let isTested = false;
    async function askTotp(): Promise<string> {
      if (isTested) return QUESTIONS.totp(credentials.username);
      if (code === undefined) throw new CodeNeededError('Proxmox asks for a second factor.');
      return code;
    }
    const tested = await test(open, { ...credentials, askTotp }, signal);
    isTested = true;
    return tested;
  }

  const answer = await askUserAndPassword(title, (credentials, signal) =>
    testWith(credentials, undefined, signal).catch((error: unknown) => {
      if (error instanceof CodeNeededError) return credentials;
      throw error;
    }),
  );
  if ('session' in answer) return answer;
  return askCode(answer.username, (code, signal) => testWith(answer, code, signal));
}

export async function askLogin(title: string, open: Open): Promise<TestedLogin> {
  const askRest = await choose(title, 'How should Slipway log in?', [
    { label: 'API token', description: 'recommended', value: askToken },
    {
      label: 'User and password',
      description: 'you can create a token afterwards',
      value: askPassword,
    },
  ]);
  return askRest(title, open);
}
