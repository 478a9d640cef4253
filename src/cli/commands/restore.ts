import { restore as restoring } from '../../operations/restore';
import { UsageError, type Invocation } from '../action';
import { perform, type OperationOptions } from '../perform';

interface Options extends OperationOptions {
  identity?: string;
  lostHost?: string[];
}

export function restore(invocation: Invocation<Options>): Promise<boolean> {
  const { args, options } = invocation;
  const [, backup = ''] = args;
  const isPiped = backup === '-';
  if (isPiped && (process.stdin.isTTY || !options.yes)) {
    throw new UsageError(
      'With -, Slipway reads the backup from standard input, so it cannot ask for confirmation.',
      {
        hint: 'Pipe the archive in, and add --yes.',
      },
    );
  }
  const source = isPiped ? process.stdin : backup;
  const asked = { source, identityFile: options.identity, lostHosts: options.lostHost };
  return perform(restoring(asked), invocation);
}
