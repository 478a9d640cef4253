/** What is left to do on a machine that exists. */
import { attachedBootIso } from '../../machines/bootIso';
import { retag } from '../../machines/settings/tags';
import type { MatchedMachine } from '../model/machines';

export const UPDATE_WORDS = {
  finish: 'finish setting it up',
  start: 'start it',
  tags: 'set its tags',
  startOnBoot: 'set whether it starts on boot',
  service: 'set it up for the machines that the spec has now',
  keys: 'update its authorised SSH keys',
};

export type Update = keyof typeof UPDATE_WORDS;

export function pendingUpdates({ existing, record: wanted }: MatchedMachine): Update[] {
  const { record, config, running } = existing;
  const isPending: Record<Update, boolean> = {
    finish: record.stage !== 'ready' || attachedBootIso(record.cluster.name, config) !== undefined,
    start: !running,
    tags: retag(config.tags, record, wanted) !== undefined,
    startOnBoot: (config.onboot === '1') !== wanted.settings.startOnBoot,
    service: record.stage === 'ready' && record.digests.service !== wanted.digests.service,
    keys:
      record.ssh !== undefined && record.digests.authorizedKeys !== wanted.digests.authorizedKeys,
  };
  return (Object.keys(isPending) as Update[]).filter((update) => isPending[update]);
}
