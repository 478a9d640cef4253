/** Guesses from a Debian machine's files what its spec was. Only the record's digest is proof. */
import { split } from 'shlex';
import type { Clues } from '../givenSettings';
import type { OwnedState } from '../owned';
import { APT_PROXY_FILE, PREPARE_SCRIPT } from '../preparation';
import type { Shell } from '../shell';
import { readVmDns } from './dns';
import { readOptional } from './managedFiles';
import { listAuthorities } from './mirrors';

/** The first boot's last install lists the distribution's packages, and then the spec's. */
async function packageLists(shell: Shell): Promise<string[][]> {
  const lines = (await readOptional(shell, PREPARE_SCRIPT)).split('\n');
  const words = split(lines.findLast((line) => /^ *apt-get .* install /.test(line)) ?? '');
  const packages = words.slice(words.lastIndexOf('-o') + 2);
  return [[], ...packages.map((_, start) => packages.slice(start))];
}

export async function readClues(shell: Shell, { ref, config }: OwnedState): Promise<Clues> {
  const { dns, domain } =
    ref.type === 'qemu'
      ? await readVmDns(shell)
      : { dns: config.nameserver?.split(' ') ?? [], domain: config.searchdomain };
  const proxies = await readOptional(shell, APT_PROXY_FILE);
  const certificates: string[] = [];
  for (const path of await listAuthorities(shell)) certificates.push(await shell.readFile(path));
  return {
    packages: await packageLists(shell),
    dns: [dns],
    domain: [domain],
    aptProxy: [/http::Proxy "(.*)"/.exec(proxies)?.[1], undefined],
    httpProxy: [/https::Proxy "(.*)"/.exec(proxies)?.[1]],
    caCertificates: [certificates],
  };
}
