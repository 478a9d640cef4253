import type { ChangeView } from '../src/extension/panel/protocol';
import { changeList } from './changes';
import { tag, type Content } from './dom';
import { fileSection } from './files';
import { hostColumns, isCrowded } from './hosts';
import type { Page } from './page';
import { section } from './parts';
import { setupSection } from './setup';
import { button, checkbox, textField } from './toolkit';

function nameConfirmation({ view, choices, choose, send }: Page): Content {
  const { planId, operation, busy } = view;
  const { nameToType, isReversible } = view.plan;
  const { typedName, deleteData } = choices;
  const deletesData = view.plan.dataLoss.length > 0;
  const lacksConsent = deletesData && !deleteData;
  const disabled = typedName.trim() !== nameToType || lacksConsent || busy !== undefined;
  const approve = (): void => {
    if (!disabled) send({ type: 'approve', planId, typedName, deleteData });
  };
  const caution = isReversible ? '' : ' This cannot be undone.';
  const field = textField(`Type ${nameToType} to confirm.${caution}`, {
    key: String(planId),
    onInput: (text) => choose({ typedName: text }),
    onEnter: approve,
  });
  const consent = checkbox('Delete this data too', `data-${planId}`, (isChecked) => {
    choose({ deleteData: isChecked });
  });
  return [
    deletesData && tag('div', 'consent', consent),
    tag('div', 'confirmation', field, button(operation.verb, approve, { primary: true, disabled })),
  ];
}

/** Destructive changes get their own sections. The confirmation field goes in the last one. */
function losses(page: Page): Content {
  const { replacements, deletions, givenBack, dataLoss, needsName } = page.view.plan;
  const lists: [string, ChangeView[]][] = [
    ['To be replaced', replacements],
    ['To be deleted', deletions],
    ['To be given back', givenBack],
    ['Your data on these machines', dataLoss],
  ];
  const shown = lists.filter(([, changes]) => changes.length > 0);
  if (needsName && shown.length === 0)
    return section('Confirmation', tag('div', 'danger', nameConfirmation(page)));
  return shown.map(([title, changes], index) => {
    const confirmation = needsName && index === shown.length - 1 && nameConfirmation(page);
    return section(title, tag('div', 'danger', changeList(changes), confirmation));
  });
}

export function planSections(page: Page): Content {
  const { hosts, changes, outages } = page.view.plan;
  const disruption = outages.map((text) => tag('p', 'outage', text));
  const listed = changes.length > 0 && section('Changes', changeList(changes), disruption);
  const rest = [hostColumns(hosts), [listed, fileSection(page)]];
  // Below long host columns, users would miss a restart or a change to a host or storage.
  const comeFirst = changes.some(({ mark, details = [] }) => {
    return mark === 'restart' || details.length > 0 || (mark !== 'create' && isCrowded(hosts));
  });
  return [losses(page), setupSection(page), comeFirst ? rest.toReversed() : rest];
}
