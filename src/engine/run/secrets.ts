import { ensureSshKey } from '../../machines/access/home';
import type { SessionSettings } from '../../machines/access/settings';
import { ownDatastore } from '../../services/datastore';
import { checkPassword } from '../../services/postgres';
import type { ClusterSpec, SecretReference } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { SecretReader } from '../../tools/secretReader';
import type { Secrets } from '../model/stepContext';

function checkCsiToken(text: string, { credentials }: SessionSettings['connection']): string {
  const token = text.trim();
  const secret = /^[^\s!=]+@[^\s!=]+![^\s!=]+=(\S+)$/.exec(token)?.[1];
  if (!secret) {
    throw new SlipwayError('`addons.proxmoxCsi.token` is not an API token.', {
      hint: 'Write it as user@realm!id=secret.',
    });
  }
  if (credentials.kind === 'token' && credentials.token.includes(secret)) {
    throw new SlipwayError(
      '`addons.proxmoxCsi.token` is the token that Slipway itself uses. That token must not be stored in the cluster.',
      {
        hint: 'Give the plugin its own token, or remove `token` from the spec.',
      },
    );
  }
  return token;
}

export async function readSecrets(
  { ssh, datastoreUrl, datastorePassword, addons }: ClusterSpec,
  { home, connection }: SessionSettings,
  reader: SecretReader,
  activity: Activity,
): Promise<Secrets> {
  const read = (key: string, reference: SecretReference): Promise<string> =>
    reader.read({ path: key.split('.'), reference }, activity);
  const password = ssh.password && (await read('ssh.password', ssh.password));
  if (password && /[\r\n]/.test(password)) {
    throw new SlipwayError('`ssh.password` has more than one line.', {
      hint: 'Make sure that the secret contains only the password.',
    });
  }
  const tokenSource = addons.proxmoxCsi?.token;
  return {
    csiToken:
      tokenSource && checkCsiToken(await read('addons.proxmoxCsi.token', tokenSource), connection),
    datastore: datastoreUrl && ownDatastore(await read('datastore.url', datastoreUrl), activity),
    datastorePassword:
      datastorePassword &&
      checkPassword(await read('datastore.postgres.password', datastorePassword)),
    logins: { publicKey: await ensureSshKey(home), password },
  };
}
