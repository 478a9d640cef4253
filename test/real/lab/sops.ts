import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../support/world';
import { folderOf } from './cache';
import { run } from './programs';

/** Creates an age key, and returns the environment in which the real sops finds it. */
export async function sopsIn(folder) {
  const keyFile = join(scratchFolder(), 'key.txt');
  await run(['age-keygen', '-o', keyFile]);
  const recipient = (await run(['age-keygen', '-y', keyFile])).trim();
  return {
    env: { PATH: folderOf('sops'), SOPS_AGE_KEY_FILE: keyFile },
    async encrypt(name, content) {
      writeFileSync(join(folder, name), content);
      const sops = join(folderOf('sops'), 'sops');
      await run([sops, 'encrypt', '--in-place', `--age=${recipient}`, join(folder, name)]);
    },
  };
}
