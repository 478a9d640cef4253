/** Warns about manual edits that the plan would overwrite. */
import { diffSettings } from '../../machines/settings/registry';
import type { SettingChange } from '../../machines/settings/setting';
import type { Problem } from '../../spec/model';
import { groupBy } from '../../support/collections';
import { dottedKey } from '../../support/differences';
import { listInWords } from '../../support/format';
import { hasChange, type HandEdit } from '../model/changes';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import { problemsWith } from '../problems';

const { warning } = problemsWith({ code: 'hand-edit' });

/** The record has the settings that Slipway last gave the guest. */
function editsInProxmox(desired: MatchedMachine): HandEdit[] {
  const { existing, record: wanted } = desired;
  const { record } = existing;
  // Setup and host drains change a machine's settings before its record is updated.
  if (record.stage !== 'ready' || record.maintenance) return [];
  const keyOf = ({ setting, option }: SettingChange): string => option ?? setting;
  const written = diffSettings(existing, wanted).map(keyOf);
  const keys = diffSettings(existing, record)
    .filter(({ setting }) => setting !== 'disk' && hasChange(desired, setting))
    .map(keyOf)
    .filter((key) => written.includes(key));
  return keys.length > 0 ? [{ config: 'the config in Proxmox', keys }] : [];
}

/** If the spec's labels are unchanged, any label that differs was edited on the Node. */
function editsOfNode(desired: MatchedMachine): HandEdit[] {
  const { existing, record: wanted, machine } = desired;
  const { node, record } = existing;
  const isSpecSame = record.digests.node === wanted.digests.node;
  if (!node?.owner || !isSpecSame || !hasChange(desired, 'labelsAndTaints')) return [];
  const keys = Object.entries(machine.entry.settings.labels)
    .filter(([key, value]) => node.labels[key] !== value)
    .map(([key]) => dottedKey('labels', key));
  return keys.length > 0 ? [{ config: 'the Node', keys }] : [];
}

export function checkHandEdits(scope: ClusterScope): Problem[] {
  const found = matchedIn(scope).flatMap((desired) => {
    const onMachine = desired.existing.current?.handEdits ?? [];
    const edits = [...editsInProxmox(desired), ...editsOfNode(desired), ...onMachine];
    return edits.map((edit) => ({ edit, machine: desired.machine.name }));
  });
  return [...groupBy(found, ({ edit }) => JSON.stringify(edit)).values()].map((group) => {
    const { config, keys, isShared } = group[0].edit;
    const where = isShared ? '' : ` of ${listInWords(group.map(({ machine }) => machine))}`;
    const which = keys.length > 0 ? `: ${listInWords(keys)}` : '';
    return warning(
      ['name'],
      `This plan overwrites manual edits to ${config}${where}${which}. To keep an edit, add it to the spec.`,
    );
  });
}
