// Installs dependencies for `npm start` and `npm test` in a fresh clone, or a git URL install.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/.package-lock.json')) {
  // Under `npm install --global`, the nested npm would otherwise inherit `--global`.
  execSync('npm ci --include=dev --global=false', { stdio: 'inherit' });
}
