import { stringify } from 'yaml';
import { readGuest } from '../../machines/access/guest';
import { guestsFor } from '../guests/choose';
import { titleOf, typeOf } from '../inventory/guestText';
import type { Services } from '../services';
import { withProgress } from '../ui/progress';

export async function viewConfig(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'View Config', fits: () => true };
  for (const { connection, guest } of await guestsFor(services, argument, wanted)) {
    const session = await services.connections.session(connection);
    const { ref, config } = await withProgress(`Reading ${titleOf(guest)}`, ({ signal }) => {
      return readGuest(session, guest, signal);
    });
    const format = { schema: 'failsafe', sortMapEntries: true, lineWidth: 0 };
    const lines = [
      `# ${typeOf(guest)} ${ref.vmid} on ${ref.host}, ${connection.name}. Pending changes are included.`,
      stringify({ ...config, digest: undefined }, format),
    ];
    const title = `Config of ${titleOf(guest)}`;
    await services.documents.show({ title, scope: connection.id, language: 'yaml', lines });
  }
}
