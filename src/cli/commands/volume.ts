import { deleteClusterVolume, type FoundDisk } from '../../operations/volumes';
import { CancelledError } from '../../support/errors';
import { formatVolumeSize } from '../../support/volumeSizes';
import { UsageError, type Invocation } from '../action';
import { loadSpec } from '../specFile';
import { ask, isInteractive, print, printJson } from '../terminal';

export async function volumeDelete(invocation: Invocation): Promise<boolean> {
  const { args, options, signal, activity, connect } = invocation;
  const file = await loadSpec(invocation);
  if (!file) return false;
  const name = args[1] ?? '';
  const confirm = async ({ volid, sizeGiB }: FoundDisk): Promise<void> => {
    if (options.yes) return;
    if (!isInteractive()) {
      throw new UsageError(
        'Nothing was deleted, because there is no terminal to ask for confirmation.',
        {
          hint: 'Add --yes to run unattended.',
        },
      );
    }
    const answer = await ask(
      `This deletes ${volid} (${formatVolumeSize(sizeGiB)}) with all its data. Type "${name}" to delete: `,
      signal,
    );
    if (answer !== name) throw new CancelledError();
  };
  const { volid } = await deleteClusterVolume(
    connect(),
    { spec: file.spec, name },
    confirm,
    activity,
  );
  if (options.json) printJson({ name, volid });
  else print(`${volid} was deleted.`);
  return true;
}
