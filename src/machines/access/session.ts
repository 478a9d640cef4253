import type { Download, SpecSecrets } from '../system';
import type { Dialer } from '../../net/dialer';
import { downloadText } from '../../net/download';
import { createDialer } from '../../net/route';
import { ProxmoxClient } from '../../proxmox/client';
import type { ClusterSpec } from '../../spec/model';
import type { SessionSettings } from './settings';

/** A connection to one Proxmox and the route to its guests. Nothing connects until it is used. */
export class Session {
  readonly client: ProxmoxClient;
  readonly guestDialer: Dialer;
  readonly specSecrets: SpecSecrets = new Map();
  /** A password client for the consoles that the token cannot open. Closed with the session. */
  consoleClient: ProxmoxClient | undefined;

  constructor(readonly settings: SessionSettings) {
    this.client = new ProxmoxClient(settings.connection);
    this.guestDialer = createDialer(settings.route);
  }

  /** This computer's own mirror wins: the spec's may be reachable only from the guests' network. */
  downloader(spec: ClusterSpec, signal: AbortSignal | undefined): Download {
    const mirror = this.settings.mirror ?? spec.mirrors.downloads;
    return (url, body) => downloadText(url, { mirror, signal, body });
  }

  async close(): Promise<void> {
    this.guestDialer.close();
    this.consoleClient?.close();
    this.client.close();
  }
}
