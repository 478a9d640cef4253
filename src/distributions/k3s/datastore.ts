import { parseDocument } from 'yaml';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { Cluster, ClusterNode } from '../distribution';
import { CONFIG, startWith } from './service';

/** Other edits of the spec wait for their rolling update, so only one key is changed. */
export async function updateDatastore(
  { datastore }: Cluster,
  node: ClusterNode,
  activity: Activity,
): Promise<void> {
  if (!datastore) return;
  const config = parseDocument(await node.shell.readFile(CONFIG));
  if (config.errors.length > 0) {
    throw new SlipwayError(`${CONFIG} on ${node.shell.machine} is not a k3s config.`, {
      hint: 'Repair that file or replace the machine, then apply again.',
    });
  }
  config.set('datastore-endpoint', datastore.url);
  await startWith(node, config.toString({ lineWidth: 0 }), activity);
}
