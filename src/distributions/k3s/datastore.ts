import { parseDocument } from 'yaml';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { Cluster, ClusterNode } from '../distribution';
import { CONFIG, startWith } from './service';

/** Changes only the datastore key, because other spec edits wait for their rolling update. */
export async function updateDatastore(
  { datastore }: Cluster,
  node: ClusterNode,
  activity: Activity,
): Promise<void> {
  if (!datastore) return;
  const config = parseDocument(await node.shell.readFile(CONFIG));
  if (config.errors.length > 0) {
    throw new SlipwayError(`${CONFIG} on ${node.shell.machine} is not a valid k3s config.`, {
      hint: 'Repair that file or replace the machine, then apply again.',
    });
  }
  config.set('datastore-endpoint', datastore.url);
  await startWith(node, config.toString({ lineWidth: 0 }), activity);
}
