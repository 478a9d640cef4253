import {
  filesOfEveryMachine,
  generatedFiles,
  machinesOf,
  type ExistingMachines,
} from '../../operations/preview/generatedFiles';
import { discoverNow } from '../../operations/preview/quickObservation';
import type { ClusterSpec } from '../../spec/model';
import { messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import type { Invocation } from '../action';
import { loadSpec } from '../specFile';
import { print, printJson, tell } from '../terminal';

async function readMachines(
  spec: ClusterSpec,
  { connect, signal }: Invocation,
): Promise<{ existing: ExistingMachines; notes: string[] }> {
  try {
    return { existing: (await discoverNow(connect().client, spec, signal)).machines, notes: [] };
  } catch (error) {
    throwIfCancelled(signal);
    const note = `Slipway could not read Proxmox, so it shows the addresses and version that a new cluster would get. ${messageOf(error)}`;
    return { existing: [], notes: [note] };
  }
}

export async function render(invocation: Invocation): Promise<boolean> {
  const file = await loadSpec(invocation);
  if (!file) return false;
  const { spec } = file;
  const [, asked] = invocation.args;
  const { existing, notes } = await readMachines(spec, invocation);
  for (const note of notes) tell(printable(note));

  const names = machinesOf(spec, existing).map(({ name }) => name);
  if (asked !== undefined && !names.includes(asked)) {
    throw new SlipwayError(`The spec has no machine named ${asked}.`, {
      hint: `Choose ${listInWords(names, 'or')}.`,
    });
  }
  const machines = asked
    ? [{ name: asked, files: generatedFiles(spec, existing, asked) }]
    : filesOfEveryMachine(spec, existing);
  if (invocation.options.json) {
    printJson({ machines, proxmoxRead: notes.length === 0, notes });
    return true;
  }
  const blocks = machines.flatMap(({ name, files }) =>
    files.map(({ path, content }) => `==> ${name}: ${path} <==\n${content.trimEnd()}`),
  );
  print(printable(blocks.join('\n\n')));
  return true;
}
