import type { Services } from '../services';
import { changeSetting, setting, type Grouping } from '../settings';
import { runCommand } from '../ui/commands';
import { ask, choose } from '../ui/prompts';

const GROUPINGS: { label: string; icon: string; value: Grouping }[] = [
  { label: 'Host', icon: 'server', value: 'host' },
  { label: 'Pool', icon: 'folder', value: 'pool' },
  { label: 'Tag', icon: 'tag', value: 'tag' },
];

export async function groupInventory(): Promise<void> {
  const current = setting('inventory.groupBy');
  const choices = GROUPINGS.map((choice) => {
    return { ...choice, description: choice.value === current ? 'current' : '' };
  });
  const grouping = await choose('Group Guests', 'Group guests by', choices);
  await changeSetting('inventory.groupBy', grouping);
}

export async function filterInventory({ view }: Services): Promise<void> {
  await ask({
    title: 'Filter Guests',
    prompt:
      'Filter by name, VMID, #tag, pool, host, address, type (vm, lxc) or state (running, paused, stopped).',
    placeholder: 'web running',
    value: view.filter,
    accept: (text) => view.setFilter(text),
  });
  await runCommand('slipway.inventory.focus');
}

export function clearInventoryFilter({ view }: Services): void {
  view.setFilter('');
}
