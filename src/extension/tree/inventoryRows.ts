import type { Connection } from '../connections/connections';
import { failureNotice, privilegeNotices } from '../inventory/failures';
import { resourcesIn } from '../inventory/inventory';
import type { TreeNode } from '../inventory/nodes';
import type { Services } from '../services';
import { setting } from '../settings';
import { layOut } from './layout';

function rowsOf({ inventory, addresses, view }: Services, connection: Connection): TreeNode[] {
  const snapshot = inventory.snapshotOf(connection);
  if (!snapshot) return [{ kind: 'notice', icon: 'loading~spin', text: 'Connecting…' }];
  const notices =
    'error' in snapshot
      ? [failureNotice(snapshot.error, connection)]
      : privilegeNotices(snapshot.resources, connection);
  const resources = resourcesIn(snapshot);
  if (!resources) return notices;
  const rows = layOut(connection, resources, {
    grouping: setting('inventory.groupBy') ?? 'host',
    filter: view.filter,
    addressesOf: (guest) => addresses.known(connection, guest),
  });
  return [...notices, ...rows];
}

export function inventoryRows(services: Services, parent: TreeNode | undefined): TreeNode[] {
  if (!parent) {
    return services.connections.list().map((connection) => ({ kind: 'connection', connection }));
  }
  if (parent.kind === 'connection') return rowsOf(services, parent.connection);
  return 'children' in parent ? parent.children() : [];
}
