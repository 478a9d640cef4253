// Usage: readBackup SPEC IDENTITY < ARCHIVE
// Does what a restore does on this computer, and prints the SHA-256 of the snapshot.
import { sha256Of } from '../../src/engine/backup/chunks';
import { checkBackup } from '../../src/engine/backup/read';
import { readSpecFile } from '../../src/engine/connections/userFiles';
import { Session } from '../../src/machines/access/session';
import { settingsFrom } from '../../src/machines/access/settings';
import { quietActivity } from '../../src/support/activity';

async function main(specFile: string, identityFile: string): Promise<void> {
  const { spec } = await readSpecFile(specFile);
  const session = new Session(settingsFrom(process.env));
  const request = { spec, specFolder: '.', source: process.stdin, identityFile };
  const staged = await (await checkBackup(session, request, quietActivity())).stage(undefined);
  console.log(await sha256Of(staged.open()));
  await staged.close();
  await session.close();
}

void main(process.argv[2], process.argv[3]);
