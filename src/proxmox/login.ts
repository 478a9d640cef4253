import { z } from 'zod';
import { SlipwayError } from '../support/errors';
import { MINUTE } from '../support/wait';
import type { PasswordCredentials, ProxmoxConnection, TokenCredentials } from './connection';
import { unquote } from './endpoint';
import { ProxmoxError } from './errors';
import { flag, optionalText, parseReply } from './fields';
import type { Params } from './request';
import { secondFactorResponse, takesTotp } from './secondFactor';

export type AuthHeaders = Record<string, string>;

export interface Login {
  /** As Proxmox names the owner of a task: `user@realm` or `user@realm!token`. */
  readonly user: string;
  headers(): Promise<AuthHeaders>;
  /** Call with headers that Proxmox rejected. Returns whether `headers()` may give new ones. */
  discard(refused: AuthHeaders): boolean;
  close(): void;
}

type RequestTicket = (params: Params, repeatable: boolean) => Promise<unknown>;

// A ticket lasts two hours. Renewing early lets the computer sleep for most of that time.
const RENEW_AFTER_MS = 15 * MINUTE;

const ticketReply = z.object({
  ticket: z.string(),
  username: optionalText,
  CSRFPreventionToken: optionalText,
  NeedTFA: flag,
});

type Ticket = z.infer<typeof ticketReply>;

function tokenLogin(credentials: TokenCredentials): Login {
  const token = unquote(credentials.token).replace(/^PVEAPIToken[= ]/, '');
  const user = /^([^\s:/]+@[\w.-]+![\w.-]+)=[!-~]+$/.exec(token)?.[1];
  if (!user) {
    throw new SlipwayError('The Proxmox API token is not in the form user@realm!id=secret.', {
      hint: 'Join the token ID and its secret with "=". In a shell, put single quotes around it.',
    });
  }
  // Proxmox percent-decodes this header, which allows non-ASCII characters in a user name.
  const authorization = `PVEAPIToken=${token.replace(/[^!-~]+|%/g, encodeURIComponent)}`;
  return {
    user,
    headers: () => Promise.resolve({ authorization }),
    discard: () => false,
    close() {},
  };
}

class PasswordLogin implements Login {
  user: string;
  private current: { ticket: string; headers: AuthHeaders; issuedAt: number } | undefined;
  private pending: Promise<AuthHeaders> | undefined;
  private renewals: NodeJS.Timeout | undefined;

  constructor(
    private readonly credentials: PasswordCredentials,
    private readonly requestTicket: RequestTicket,
  ) {
    this.user = credentials.username.trim();
    if (!this.user.includes('@')) {
      throw new SlipwayError(`The Proxmox user "${this.user}" has no realm.`, {
        hint: `Write ${this.user}@pam for a Linux account, or ${this.user}@pve for a Proxmox account.`,
      });
    }
  }

  async headers(): Promise<AuthHeaders> {
    const { current } = this;
    if (current && Date.now() - current.issuedAt < RENEW_AFTER_MS) return current.headers;
    this.pending ??= this.refresh().finally(() => (this.pending = undefined));
    return this.pending;
  }

  discard(refused: AuthHeaders): boolean {
    if (this.current?.headers === refused) this.current = undefined;
    return true;
  }

  close(): void {
    clearInterval(this.renewals);
  }

  private async refresh(): Promise<AuthHeaders> {
    const ticket = (await this.renew()) ?? (await this.logIn());
    this.renewals ??= setInterval(() => void this.renewWhileIdle(), RENEW_AFTER_MS).unref();
    return this.adopt(ticket);
  }

  /** Never logs in again, which could prompt for a code. The next call reports any failure. */
  private async renewWhileIdle(): Promise<void> {
    const ticket = await this.renew().catch(() => undefined);
    if (ticket) this.adopt(ticket);
  }

  private adopt({ ticket, username, CSRFPreventionToken }: Ticket): AuthHeaders {
    const headers = {
      cookie: `PVEAuthCookie=${encodeURIComponent(ticket)}`,
      CSRFPreventionToken: CSRFPreventionToken ?? '',
    };
    this.user = username ?? this.user;
    this.current = { ticket, headers, issuedAt: Date.now() };
    return headers;
  }

  /** A valid ticket replaces both the password and the second factor. */
  private async renew(): Promise<Ticket | undefined> {
    if (!this.current) return undefined;
    try {
      return await this.ask({ password: this.current.ticket }, true);
    } catch (error) {
      if (!(error instanceof ProxmoxError && error.status === 401)) throw error;
      this.current = undefined;
      return undefined;
    }
  }

  private async logIn(): Promise<Ticket> {
    const { password, askTotp } = this.credentials;
    const first = await this.ask({ password }, true);
    if (!first.NeedTFA) return first;
    if (!takesTotp(first.ticket)) {
      throw new SlipwayError(
        `Proxmox requires a security key for ${this.user}, and Slipway cannot use security keys.`,
        {
          hint: 'Use an API token, which needs no second factor, or add TOTP to this user.',
        },
      );
    }
    if (!askTotp) {
      throw new SlipwayError(`Proxmox requires a second factor for ${this.user}.`, {
        hint: 'Use an API token, which needs no second factor.',
      });
    }
    const response = secondFactorResponse(await askTotp());
    // Never retried, because a few wrong codes lock the second factor.
    return this.ask({ password: response, 'tfa-challenge': first.ticket }, false);
  }

  private async ask(params: Params, repeatable: boolean): Promise<Ticket> {
    const data = await this.requestTicket({ username: this.user, ...params }, repeatable);
    return parseReply(ticketReply, data, 'a login ticket');
  }
}

export function createLogin(
  credentials: ProxmoxConnection['credentials'],
  requestTicket: RequestTicket,
): Login {
  if (credentials.kind === 'token') return tokenLogin(credentials);
  return new PasswordLogin(credentials, requestTicket);
}
