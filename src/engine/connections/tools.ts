import type { Session } from '../../machines/access/session';
import type { Workstation } from '../../machines/system';
import type { ClusterSpec } from '../../spec/model';
import { SecretReader } from '../../tools/secretReader';
import { Toolbox } from '../../tools/toolbox';

export function toolboxOf(
  { settings: { home, env, mirror } }: Session,
  spec?: ClusterSpec,
): Toolbox {
  return new Toolbox({ home, env, mirror, chartMirror: spec?.mirrors.downloads });
}

export function workstationOf(session: Session): Workstation {
  const { home, env } = session.settings;
  const { guestDialer: dialer, specSecrets } = session;
  return { toolbox: toolboxOf(session), dialer, home, env, specSecrets };
}

export function secretReaderOf(session: Session, specFolder: string): SecretReader {
  return new SecretReader({ env: session.settings.env, specFolder });
}
