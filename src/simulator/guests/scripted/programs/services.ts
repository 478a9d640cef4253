import { rebootSoon } from './everyday';
import { type Flags, parseFlags } from '../shell/flags';
import {
  joinLines,
  notSimulated,
  type Process,
  type Program,
  ProgramError,
  requireRoot,
  withSubcommands,
} from '../shell/process';
import { enabledUnitsFolder, type Systemd } from '../systemd';
import { lastLines } from './tail';

function unitName(name: string): string {
  return /\.(service|timer)$/.test(name) ? name : `${name}.service`;
}

async function start(unit: string, systemd: Systemd, flags: Flags): Promise<void> {
  const started = systemd.start(unit);
  if (flags.has('no-block') || (await started)) return;
  throw new ProgramError(`Job for ${unit} failed. See "journalctl -xeu ${unit}" for details.`);
}

function restart(unit: string, { system }: Process, flags: Flags): Promise<void> {
  system.systemd.stop(unit);
  return start(unit, system.systemd, flags);
}

function reload(unit: string, { system }: Process): void {
  const { reload } = system.systemd.unit(unit);
  if (!reload) throw new ProgramError(`${unit} is not active, cannot reload.`);
  reload();
}

type Change = (unit: string, process: Process, flags: Flags) => Promise<void> | void;

/** Wraps a command that takes unit names and requires root. */
function changing(change: Change): Program {
  return async (args, process) => {
    const flags = parseFlags(args, ['no-block', 'now', 'q|quiet']);
    requireRoot(process, 'Interactive authentication required.');
    for (const unit of flags.operands.map(unitName)) {
      if (!process.system.systemd.fileOf(unit))
        throw new ProgramError(`Unit ${unit} not found.`, 5);
      await change(unit, process, flags);
    }
  };
}

const show: Program = (args, { system, stdout }) => {
  const flags = parseFlags(args, ['p|property=']);
  const { state, restarts } = system.systemd.unit(unitName(flags.operands[0] ?? ''));
  const properties = new Map([
    ['NRestarts', String(restarts)],
    ['ActiveState', state],
  ]);
  const asked = flags.values('property').flatMap((list) => list.split(','));
  const unknown = asked.find((name) => !properties.has(name));
  if (unknown) throw notSimulated(`the property '${unknown}'`);
  // systemd prints properties in its own order, not in the requested order.
  for (const [name, value] of properties) if (asked.includes(name)) stdout(`${name}=${value}\n`);
};

const systemctl = withSubcommands({
  show,
  reboot: rebootSoon,
  'daemon-reload': changing(() => undefined),
  enable: changing(async (unit, { system }, flags) => {
    system.systemd.enable(unit);
    if (flags.has('now')) await start(unit, system.systemd, flags);
  }),
  disable: changing((unit, { system, files }, flags) => {
    files.remove(`${enabledUnitsFolder}/${unit}`);
    if (flags.has('now')) system.systemd.stop(unit);
  }),
  start: changing((unit, { system }, flags) => start(unit, system.systemd, flags)),
  stop: changing((unit, { system }) => system.systemd.stop(unit)),
  restart: changing(restart),
  reload: changing(reload),
  'reload-or-restart': changing((unit, process, flags) =>
    process.system.systemd.unit(unit).reload
      ? reload(unit, process)
      : restart(unit, process, flags),
  ),
  'is-active'(args, { system, stdout }) {
    const flags = parseFlags(args, ['q|quiet']);
    const unit = unitName(flags.operands[0] ?? '');
    const { state } = system.systemd.unit(unit);
    if (!flags.has('quiet')) stdout(`${state}\n`);
    if (!system.systemd.fileOf(unit)) return 4;
    return state === 'active' ? 0 : 3;
  },
});

const journalctl: Program = (args, process) => {
  const flags = parseFlags(args, ['no-pager', 'q|quiet', 'n|lines=', 'u|unit=']);
  const unit = flags.value('unit');
  if (!unit) throw notSimulated('the whole journal');
  requireRoot(process, 'No journal files were opened due to insufficient permissions.');
  const units = flags.values('unit').map(unitName);
  const journal = [
    ...process.system.guest.storedJournal
      .filter((entry) => units.includes(entry.unit))
      .map(({ line }) => line),
    ...units.flatMap((name) => process.system.systemd.unit(name).journal),
  ];
  const lines = lastLines(journal, flags.value('lines') ?? String(journal.length));
  process.stdout(joinLines(lines.length > 0 || flags.has('quiet') ? lines : ['-- No entries --']));
};

export const servicePrograms: Record<string, Program> = { systemctl, journalctl };
