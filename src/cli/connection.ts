/** A command's session. It fails over to the hosts that earlier commands discovered. */
import { RememberedPeers } from '../machines/access/peers';
import { Session } from '../machines/access/session';
import type { SessionSettings } from '../machines/access/settings';
import { UnreachableError } from '../net/errors';
import type { Activity } from '../support/activity';
import { printable } from '../support/lines';

const ANOTHER_HOST =
  'If that host is down, set PROXMOX_VE_ENDPOINT and PROXMOX_VE_FINGERPRINT to those of another host of its cluster.';

export class CommandConnection {
  readonly session: Session;
  /** Starts after Proxmox first accepts a call, so a command that makes no call stays offline. */
  private learning: Promise<void> | undefined;

  constructor(settings: SessionSettings, activity: Activity) {
    const remembered = new RememberedPeers(settings);
    const connection = { ...settings.connection, peers: remembered.peers };
    this.session = new Session({ ...settings, connection });
    const { client } = this.session;
    let lastEndpoint = client.endpoint;
    client.onAnswer = () => {
      this.learning ??= remembered.refresh(client);
      if (client.activeEndpoint === lastEndpoint) return;
      const peer = client.peers.find(({ endpoint }) => endpoint === client.activeEndpoint);
      if (peer) {
        activity.warn(
          printable(`${lastEndpoint} does not respond, so Slipway is using ${peer.name} instead.`),
        );
      }
      lastEndpoint = client.activeEndpoint;
    };
  }

  /** Adds a hint about using another host if the command could not reach any host. */
  explain(error: unknown): unknown {
    if (this.learning || !(error instanceof UnreachableError)) return error;
    const hint = [error.hint, ANOTHER_HOST].filter(Boolean).join(' ');
    return new UnreachableError(error.message, { hint, evidence: error.evidence, cause: error });
  }

  async close(): Promise<void> {
    await this.learning;
    await this.session.close();
  }
}
