export interface TokenCredentials {
  kind: 'token';
  /** `user@realm!id=secret`. */
  token: string;
}

export interface PasswordCredentials {
  kind: 'password';
  /** `user@realm`. */
  username: string;
  password: string;
  askTotp?: () => Promise<string>;
}

export interface ApiHost {
  endpoint: string;
  /** Pins the certificate. Without it, the system must trust the certificate. */
  fingerprint?: string;
}

/** Another host of the same cluster. Plain data, to be stored with the connection. */
export interface Peer extends ApiHost {
  name: string;
  fingerprint: string;
}

export interface ProxmoxConnection extends ApiHost {
  /** Used while the host at `endpoint` is down. `ProxmoxClient.learnPeers` returns them. */
  peers?: Peer[];
  credentials: TokenCredentials | PasswordCredentials;
}
