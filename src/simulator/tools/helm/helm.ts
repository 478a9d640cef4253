/** A stand-in for Helm 4. It fails on any command line that it does not simulate. */
import type { StandIn } from '../standIn';
import { addRepository, pull } from './repositories';
import { uninstall } from './uninstall';
import { upgrade } from './upgrade';

export const helm: StandIn = async (invocation) => {
  const { args } = invocation;
  if (args.join(' ') === 'version --short') return 'v4.2.0+simulated\n';
  if (args[0] === 'upgrade') return upgrade({ ...invocation, args: args.slice(1) });
  if (args[0] === 'uninstall') return uninstall({ ...invocation, args: args.slice(1) });
  if (args[0] === 'pull') return pull({ ...invocation, args: args.slice(1) });
  if (args[0] === 'repo' && args[1] === 'add') {
    return addRepository({ ...invocation, args: args.slice(2) });
  }
  throw new Error(`"helm ${args.join(' ')}" is not simulated`);
};
