/** Reads from a Debian machine what its spec may have been. Only the record's digest proves that. */
import { split } from 'shlex';
import type { Clues } from '../givenSettings';
import type { OwnedState } from '../owned';
import { APT_PROXY_FILE, PREPARE_SCRIPT } from '../preparation';
import type { Shell } from '../shell';
import { readVmDns } from './dns';
import { readOptional } from './managedFiles';
import { listAuthorities } from './mirrors';

/** The spec's packages end the last install of the first boot, after the distribution's own. */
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
