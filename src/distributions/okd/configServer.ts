/** Fetches the full Ignition config for a node that has no network until it has that config. */
import type { Dialer } from '../../net/dialer';
import { sendRequest } from '../../net/http';
import { clientCertificateDispatcher } from '../../net/tls';
import type { Activity } from '../../support/activity';
import { messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { MIB } from '../../support/format';
import type { Hint } from '../../support/hints';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { IGNITION_VERSION, parseIgnition, type IgnitionConfig } from './ignition';

function textOfDataUrl(url: string): string {
  const comma = url.indexOf(',');
  const data = decodeURIComponent(url.slice(comma + 1));
  return url.slice(0, comma).endsWith(';base64') ? Buffer.from(data, 'base64').toString() : data;
}

export function fetchPointedConfig(
  { ignition }: IgnitionConfig,
  via: { dialer: Dialer; address: string },
  activity: Activity,
): Promise<IgnitionConfig> {
  const source = ignition.config?.merge?.[0]?.source;
  const authorities = ignition.security?.tls?.certificateAuthorities ?? [];
  if (!source || authorities.length === 0) {
    throw new SlipwayError(
      "The cluster's Ignition file does not specify a config server that Slipway can verify.",
      {
        hint: 'Let the nodes boot with DHCP, so that they fetch their config themselves.',
      },
    );
  }
  const url = new URL(source);
  const trust = {
    serverName: url.hostname,
    ca: authorities.map((authority) => textOfDataUrl(authority.source)).join('\n'),
  };
  url.hostname = via.address;
  const wait = {
    what: `the cluster's config server at ${url.host}`,
    timeoutMs: 30 * MINUTE,
    hint: [
      'Check that this computer can reach that port, and that the bootstrap machine can pull images. ',
      { action: 'logs' },
      ' shows its journal. Then apply again.',
    ] satisfies Hint,
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, async () => {
    // Reconnect each time, because the bootstrap machine never serves a worker's config.
    const dispatcher = clientCertificateDispatcher({ dialer: via.dialer, ...trust });
    const reply = await sendRequest({
      dispatcher,
      url,
      headers: { accept: `application/vnd.coreos.ignition+json;version=${IGNITION_VERSION}` },
      timeoutMs: MINUTE,
      maxBytes: 16 * MIB,
      signal: activity.signal,
    })
      .catch((error: unknown) => {
        throwIfCancelled(activity.signal);
        return new NotYet(messageOf(error), error);
      })
      .finally(() => dispatcher.destroy());
    if (reply instanceof NotYet) return reply;
    if (reply.status !== 200) return new NotYet(`It responded with HTTP status ${reply.status}.`);
    return parseIgnition(reply.body.toString(), `The response from ${url.host}`);
  });
}
