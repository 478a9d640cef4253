import type { Files } from '../files';
import { download } from '../network';
import { debianPackages } from '../packages';
import { linesOf, type Process, UnsignedError } from '../shell/process';

interface Source {
  url: string;
  suite: string;
  keyFiles?: string[];
}

type Index = [name: string, version: string][];

export function readSources({ files, system }: Process): Source[] {
  const { archive, codename } = system.guest.os;
  const lists = files.list('/etc/apt/sources.list.d').filter((file) => file.endsWith('.list'));
  const added = lists.flatMap((file) =>
    linesOf(files.read(file))
      .filter((line) => !/^\s*(#|$)/.test(line))
      .map((line) => {
        const [, signedBy, url, suite] =
          /^deb (?:\[signed-by=(\S+)\] )?(\S+) (.+)$/.exec(line) ?? [];
        if (!url || !suite) throw new UnsignedError(`E: Malformed entry in list file ${file}`, 100);
        return { url, suite, keyFiles: signedBy?.split(',') };
      }),
  );
  return [{ url: archive, suite: codename }, ...added];
}

/** Finds the first copy of the key. apt reads an armoured key only from an .asc file, as `_apt`. */
function findKey(key: string, { keyFiles = [] }: Source, files: Files): string | undefined {
  const [, body = key] = key.split('\n\n');
  return keyFiles
    .filter((file) => file.endsWith('.asc') && files.as('_apt').may(file, 'read'))
    .map((file) => files.readText(file))
    .find((copy) => copy.includes(body));
}

/** An archive's packages, oldest first. A third-party archive needs its signing key on the disk. */
export function fetchSource(source: Source, { system, files, stderr }: Process): Index {
  const { id, archive, codename, usesGpgv } = system.guest.os;
  if (source.url === archive) return debianPackages;
  const base = source.url.replace(/\/$/, '');
  const minor = /pkgs\.k8s\.io\/core:\/stable:\/v(1\.\d+)\/deb$/.exec(base)?.[1];
  const key = download(system.world, `${base}/${minor ? 'Release.key' : 'gpg'}`);
  const refusal = (reason: string): UnsignedError =>
    new UnsignedError(`E: The repository '${source.url} ${source.suite} Release' ${reason}.`, 100);

  const suite = base.endsWith(`/linux/${id}`) ? `${codename} stable` : undefined;
  if (!key || source.suite !== (minor ? '/' : suite)) {
    throw refusal('does not have a Release file');
  }
  const copy = findKey(key.toString(), source, files);
  if (copy?.includes('Comment: expired') && usesGpgv) {
    const reason = 'The following signatures were invalid: EXPKEYSIG 234654DA9A296436';
    stderr(`W: GPG error: ${source.url} InRelease: ${reason}\n`);
    throw refusal('is not signed');
  }
  if (!copy) throw refusal('is not signed');
  if (!minor) return [['containerd.io', `2.2.0-2~${id}~${codename}`]];

  const index = download(system.world, `${base}/Packages`)?.toString() ?? '';
  const stanzas = [...index.matchAll(/^Package: (.+)\nVersion: (.+)$/gm)];
  return stanzas.map(([, name = '', version = '']) => [name, version]);
}
