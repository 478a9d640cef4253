import { createHmac, randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { ApiError } from '../model/apiError';
import { epochSeconds, hex8, percentDecode } from '../model/values';
import type { Accounts, User } from './accounts';
import type { PveVersion } from './roles';
import { totpCode, totpPeriodSeconds } from './totp';

const ticketLifeSeconds = 2 * 60 * 60;
const consoleTicketLifeSeconds = 40;
const wrongCodeLimit = 8;
const challengeMark = '!tfa!';

export interface LoginAttempt {
  username: string;
  password: string;
  otp?: string;
  challenge?: string;
}

export interface Login {
  username: string;
  ticket: string;
  CSRFPreventionToken: string;
  NeedTFA?: 1;
}

function headerValue(header: string | undefined, key: string): string | undefined {
  const value = new RegExp(`(?:^|\\s)${key}[= ]([^;]*)`).exec(header ?? '')?.[1];
  return value && percentDecode(value);
}

/** The partial ticket of a two-factor login lists the user's kinds of second factor. */
function challengeOf({ totpKey, webauthn, recoveryKeys = new Set() }: User): string | undefined {
  if (!totpKey && !webauthn) return undefined;
  const kinds = {
    totp: totpKey && true,
    recovery: recoveryKeys.size > 0 ? [...Array(recoveryKeys.size).keys()] : undefined,
    webauthn: webauthn && { publicKey: { challenge: randomBytes(32).toString('base64url') } },
  };
  return challengeMark + JSON.stringify(kinds).replaceAll(':', '%3A');
}

/** Tickets, CSRF tokens and API tokens. */
export class Logins {
  private readonly key = randomBytes(32);
  private skippedSeconds = 0;

  constructor(
    private readonly accounts: Accounts,
    private readonly pve: PveVersion,
  ) {}

  /** Ages every ticket issued so far by `seconds`. */
  ageTickets(seconds: number): void {
    this.skippedSeconds += seconds;
  }

  logIn({ username, password, otp, challenge }: LoginAttempt): Login {
    const refusal = new ApiError(401, 'authentication failure');
    const user = this.accounts.users.get(username);
    if (!user) throw refusal;
    if (challenge !== undefined) {
      const isOurs = this.subjectOf(challenge, username)?.startsWith(challengeMark);
      if (!isOurs || !this.acceptsCode(user, otp ?? password)) throw refusal;
    } else if (this.subjectOf(password) !== username) {
      if (password !== user.password) throw refusal;
      const challengeSubject = challengeOf(user);
      if (challengeSubject && otp === undefined) {
        return { ...this.issue(username, challengeSubject, username), NeedTFA: 1 };
      }
      if (challengeSubject && !this.acceptsCode(user, otp ?? '')) throw refusal;
    }
    return this.issue(username, username);
  }

  /** Returns the user or the full token ID. */
  authenticate(headers: IncomingHttpHeaders, needsCsrfToken: boolean): string {
    const ticket =
      headerValue(headers.cookie, 'PVEAuthCookie') ??
      headerValue(headers.authorization, 'PVEAuthCookie');
    const apiToken = headerValue(headers.authorization, 'PVEAPIToken');
    if (!ticket && apiToken) return this.verifyToken(apiToken);
    if (!ticket) throw new ApiError(401, 'No ticket');

    const username = this.subjectOf(ticket);
    if (!username || !this.accounts.users.has(username)) {
      throw this.refusal('permission denied - invalid PVE ticket');
    }
    if (needsCsrfToken && !this.isCsrfTokenOf(username, String(headers.csrfpreventiontoken))) {
      throw new ApiError(401, 'Permission denied - invalid csrf token');
    }
    return username;
  }

  /** `scope` is the caller, the ACL path and the port. It is signed but is not in the ticket. */
  issueConsoleTicket(scope: string): string {
    const plain = `PVEVNC:${hex8(epochSeconds() + this.skippedSeconds)}`;
    return `${plain}::${this.sign(plain + scope)}`;
  }

  isConsoleTicketFor(scope: string, ticket: string): boolean {
    const [, plain, time = '', signature] = /^(PVEVNC:(\w{8}))::(\S+)$/.exec(ticket) ?? [];
    return signature === this.sign(plain + scope) && this.isFresh(time, consoleTicketLifeSeconds);
  }

  private verifyToken(apiToken: string): string {
    const [, tokenId = '', secret] = /^(.*)=(.*)$/.exec(apiToken) ?? [];
    const token = this.accounts.tokens.get(tokenId);
    if (!token || token.secret !== secret) throw this.refusal('invalid token value!');
    return tokenId;
  }

  /** PVE 9 no longer reports the reason. */
  private refusal(reason: string): ApiError {
    return new ApiError(401, this.pve === 8 ? reason : 'Authentication failed!');
  }

  private acceptsCode(user: User, response: string): boolean {
    const { totpKey, recoveryKeys } = user;
    const [, recoveryKey] = /^recovery:(.*)/.exec(response) ?? [];
    if (recoveryKey) return recoveryKeys?.delete(recoveryKey) ?? false;
    if (!totpKey || user.wrongCodes >= wrongCodeLimit) return false;
    const accepted = [-1, 0, 1].some(
      (step) => response === `totp:${totpCode(totpKey, epochSeconds() + step * totpPeriodSeconds)}`,
    );
    user.wrongCodes = accepted ? 0 : user.wrongCodes + 1;
    return accepted;
  }

  private issue(username: string, subject: string, boundTo = ''): Login {
    const time = hex8(epochSeconds() + this.skippedSeconds);
    const plain = `PVE:${subject}:${time}`;
    return {
      username,
      ticket: `${plain}::${this.sign(plain + boundTo)}`,
      CSRFPreventionToken: `${time}:${this.sign(`${time}:${username}`)}`,
    };
  }

  private subjectOf(ticket: string, boundTo = ''): string | undefined {
    const [, plain, subject, time = '', signature] =
      /^(PVE:(\S+):(\w{8}))::(\S+)$/.exec(ticket) ?? [];
    return signature === this.sign(plain + boundTo) && this.isFresh(time) ? subject : undefined;
  }

  private isCsrfTokenOf(username: string, token: string): boolean {
    const [time = '', signature] = token.split(':');
    return signature === this.sign(`${time}:${username}`) && this.isFresh(time);
  }

  private isFresh(hexTime: string, lifeSeconds = ticketLifeSeconds): boolean {
    return epochSeconds() + this.skippedSeconds - parseInt(hexTime, 16) < lifeSeconds;
  }

  private sign(text: string): string {
    return createHmac('sha512', this.key).update(text).digest('base64');
  }
}
