import { probeCertificate } from '../../net/tls';
import { describeCertificate } from '../connections/askServer';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { confirm } from '../ui/prompts';
import { connectionToChange } from './connectionToChange';

export async function reviewCertificate(services: Services, argument: unknown): Promise<void> {
  const { connections, log } = services;
  const connection = await connectionToChange(services, argument, 'Review Certificate');
  const { name, endpoint, fingerprint: pinned } = connection;
  const shown = await withProgress(`Reading the certificate of ${name}`, ({ signal }) =>
    probeCertificate(endpoint, signal),
  );
  if (pinned ? shown.fingerprint === pinned : shown.trustedBySystem) {
    await connections.update(connection, {});
    return inform(log, `${name} presents a trusted certificate: ${shown.fingerprint}`);
  }

  const detail = [
    'Either the certificate was renewed, or a different server is responding at this address. If you trust the certificate, Slipway sends your credentials to that server.',
    describeCertificate(shown),
  ];
  const question = `The certificate of ${name} has changed. Trust the new one?`;
  await confirm(question, detail.join('\n\n'), 'Trust the New Certificate');
  const fingerprint = shown.trustedBySystem ? undefined : shown.fingerprint;
  await connections.update(connection, { fingerprint, peers: undefined });
}
