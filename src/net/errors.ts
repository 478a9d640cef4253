import { codeOf, messageOf, SlipwayError } from '../support/errors';

/** The connection could not be opened, so nothing was sent. */
export class UnreachableError extends SlipwayError {
  static override readonly code = 'unreachable';
}

/** A request may have been sent, but no complete reply came back. */
export class NoReplyError extends SlipwayError {
  static override readonly code = 'no-answer';
}

export class HostKeyMismatchError extends SlipwayError {
  static override readonly code = 'host-key-mismatch';
}

export class UnknownHostKeyError extends SlipwayError {
  static override readonly code = 'unknown-host-key';
}

export class SshAuthenticationError extends SlipwayError {
  static override readonly code = 'ssh-refused';
}

export class SshConnectionLostError extends SlipwayError {
  static override readonly code = 'no-answer';
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was closed',
  EPIPE: 'the connection was closed',
  UND_ERR_SOCKET: 'the connection was closed',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to its network',
  ENOTFOUND: 'the name does not resolve',
  EAI_AGAIN: 'the DNS server did not respond',
  ETIMEDOUT: 'it did not respond',
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not use TLS',
  ERR_SSL_PACKET_LENGTH_TOO_LONG: 'it does not use TLS',
};

/** macOS reports a missing route when an app is not allowed to use the local network. */
export function mayBeBlockedByMacOs(error: unknown): boolean {
  return process.platform === 'darwin' && codeOf(error) === 'EHOSTUNREACH';
}

/** Why a socket failed, as the end of a sentence. */
export function causeInWords(error: unknown): string {
  if (mayBeBlockedByMacOs(error)) {
    return 'there is no route to it, or this app is not allowed under System Settings > Privacy & Security > Local Network';
  }
  return CAUSES[codeOf(error) ?? ''] ?? messageOf(error).trim().replace(/\.$/, '');
}
