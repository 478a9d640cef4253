// Usage: startMachines SPEC. As `slipway apply`, but it ends once the machines are started.
import { runSomeSteps } from './someSteps';

void runSomeSteps(process.env, process.argv[2], [
  'logins',
  'image',
  'create',
  'configure',
  'start',
]);
