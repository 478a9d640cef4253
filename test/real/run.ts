// Usage: run.ts containers|backup|day-two|gitops|kine|maintenance|upgrade|vm [VITEST_ARGUMENT...]
import { describeError } from '../../src/support/errors';
import { buildParts, type Part } from './lab/cache';
import { checkRequirements } from './lab/requirements';
import { runInSandbox } from './lab/sandbox';

const [project, ...vitestArguments] = process.argv.slice(2);
const parts: Part[] = ['archive', 'node', 'kubernetes', 'images', 'kine', 'talosctl', 'okd'];
if (project === 'vm') parts.push('vm');
else parts.push('container', project === 'upgrade' ? 'older' : 'lxc');
if (project === 'backup' || project === 'containers') parts.push('s3');
if (project === 'gitops' || project === 'containers') parts.push('sops');
const vitest = ['vitest', 'run', '--config', 'vitest.real.config.mts', '--project', project];

checkRequirements()
  .then(() => buildParts(parts))
  .then(() => runInSandbox([...vitest, ...vitestArguments]))
  .then(
    (exitCode) => (process.exitCode = exitCode),
    (error) => {
      console.error(describeError(error));
      process.exitCode = 1;
    },
  );
