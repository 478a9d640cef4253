import type { Shell } from './shell';

const HOSTS = '/etc/hosts';

async function replaceLines(shell: Shell, name: string, lines: string[]): Promise<void> {
  const before = await shell.readFile(HOSTS);
  const others = before
    .trimEnd()
    .split('\n')
    .filter((line) => !line.split(/\s+/).includes(name));
  const content = [...others, ...lines, ''].join('\n');
  if (content !== before) await shell.writeFile({ path: HOSTS, content, mode: '0644' });
}

/** Makes a name resolve to exactly one address on this machine. */
export function pointName(shell: Shell, name: string, address: string): Promise<void> {
  return replaceLines(shell, name, [`${address} ${name}`]);
}

export function removeName(shell: Shell, name: string): Promise<void> {
  return replaceLines(shell, name, []);
}
