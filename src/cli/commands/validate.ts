import { validateFile } from '../../operations/validate';
import { plural } from '../../support/format';
import type { Invocation } from '../action';
import { problemsJson, tellProblems } from '../specFile';
import { print, printJson, table } from '../terminal';

export async function validate({ args, options }: Invocation): Promise<boolean> {
  const [path = ''] = args;
  const parsed = await validateFile(path);
  const machines = parsed.machines.map(({ name, pool, role, address, entry }) => {
    const { type, cpu, memoryMiB, diskGiB } = entry.settings;
    return { name, pool, role, type, address: address ?? null, cpu, memoryMiB, diskGiB };
  });
  if (options.json) {
    printJson({ problems: problemsJson(parsed.problems), machines });
    return parsed.spec !== undefined;
  }

  tellProblems(path, parsed.problems);
  if (!parsed.spec) return false;
  const rows = machines.map(({ name, role, type, address, cpu, memoryMiB, diskGiB }) => {
    return [name, role, type, address ?? 'DHCP', cpu, `${memoryMiB} MiB`, `${diskGiB} GiB`];
  });
  print(`${path} is valid: ${parsed.spec.distribution} on ${plural(machines.length, 'machine')}.`);
  print(table([['NAME', 'ROLE', 'TYPE', 'ADDRESS', 'CPU', 'MEMORY', 'DISK'], ...rows]));
  return true;
}
