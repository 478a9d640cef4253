import { isOnline } from '../network';
import { dependenciesOf, installedPackages, installPackage, publishedPackages } from '../packages';
import { parseFlags, type Flags } from '../shell/flags';
import {
  joinLines,
  linesOf,
  notSimulated,
  requireRoot,
  spend,
  UnsignedError,
  withSubcommands,
  type Process,
  type Program,
} from '../shell/process';
import { fetchSource, readSources } from './aptSources';

const indexFile = '/var/lib/apt/lists/Packages';
const knownSettings = [
  'acquire::retries',
  'apt::keep-downloaded-packages',
  'apt::update::error-mode',
  'dpkg::lock::timeout',
  'dpkg::options::',
];

function failure(message: string): UnsignedError {
  return new UnsignedError(`E: ${message}`, 100);
}

/** An unreachable archive causes only a warning, unless `APT::Update::Error-Mode` is `any`. */
async function update(flags: Flags, process: Process): Promise<number> {
  const sources = readSources(process);
  await spend(process, 'aptUpdate');
  if (!isOnline(process.system)) {
    const isStrict = flags.values('option').includes('APT::Update::Error-Mode=any');
    for (const { url } of sources) {
      const reason = `Temporary failure resolving '${url.split('/')[2]}'`;
      process.stderr(`${isStrict ? 'E' : 'W'}: Failed to fetch ${url}  ${reason}\n`);
    }
    return isStrict ? 100 : 0;
  }
  const index = sources.flatMap((source, position) => {
    process.stdout(`Get:${position + 1} ${source.url} ${source.suite} InRelease\n`);
    return fetchSource(source, process);
  });
  index.push(...publishedPackages(process.system.world));
  process.files.put(indexFile, joinLines(index.map((entry) => entry.join(' '))));
  process.stdout('Reading package lists...\n');
  return 0;
}

/** The newest version that matches `name`, `name=VERSION` or `name=PREFIX*`. */
function select(request: string, { files }: Process): [string, string] {
  const [name = '', wanted = '*'] = request.split('=');
  const versions = linesOf(files.readOptional(indexFile) ?? '')
    .filter((line) => line.startsWith(`${name} `))
    .map((line) => line.slice(name.length + 1));
  if (versions.length === 0) throw failure(`Unable to locate package ${name}`);
  const version = versions.findLast((candidate) =>
    wanted.endsWith('*') ? candidate.startsWith(wanted.slice(0, -1)) : candidate === wanted,
  );
  if (!version) throw failure(`Version '${wanted}' for '${name}' was not found`);
  return [name, version];
}

async function install(flags: Flags, requests: string[], process: Process): Promise<number> {
  const { system, stdout } = process;
  const { packages, heldPackages } = system.guest;
  stdout('Reading package lists...\nBuilding dependency tree...\n');
  const named = requests.map((request) => select(request, process));
  const dependencies = named.flatMap(([name]) => dependenciesOf(name));
  const changes = [...dependencies.map((name) => select(name, process)), ...named].filter(
    ([name, version]) =>
      flags.has('no-upgrade') ? !packages.has(name) : packages.get(name) !== version,
  );
  stdout(`0 upgraded, ${changes.length} newly installed, 0 to remove and 0 not upgraded.\n`);
  if (changes.length === 0) return 0;

  if (!flags.has('yes')) throw new UnsignedError('Do you want to continue? [Y/n] Abort.');
  if (
    changes.some(([name]) => heldPackages.has(name)) &&
    !flags.has('allow-change-held-packages')
  ) {
    throw failure(
      'Held packages were changed and -y was used without --allow-change-held-packages.',
    );
  }
  if (!isOnline(system)) throw failure('Unable to fetch some archives');
  await spend(process, 'aptInstall');
  for (const [name, version] of changes) {
    stdout(`Setting up ${name} (${version}) ...\n`);
    installPackage(system, name, version);
  }
  return 0;
}

/** A modified config file stops the upgrade at a prompt, unless dpkg has `--force-confold`. */
async function upgrade(flags: Flags, requests: string[], process: Process): Promise<number> {
  const { system, files, stdout } = process;
  const index = linesOf(files.readOptional(indexFile) ?? '');
  const changes = [...installedPackages(system)].flatMap(([name, installed]) => {
    if (system.guest.heldPackages.has(name) || !index.some((line) => line.startsWith(`${name} `)))
      return [];
    const requested = requests.find((request) => request.startsWith(`${name}=`));
    const version = requested?.slice(name.length + 1) ?? select(name, process)[1];
    const isKeptBack = name.startsWith('linux-image-') && !flags.has('with-new-pkgs');
    return version === installed || isKeptBack ? [] : [{ name, installed, version }];
  });
  stdout(`${changes.length} upgraded, 0 newly installed, 0 to remove and 0 not upgraded.\n`);
  if (flags.has('simulate')) {
    for (const { name, installed, version } of changes)
      stdout(`Inst ${name} [${installed}] (${version} Debian)\nConf ${name} (${version} Debian)\n`);
    return 0;
  }
  if (changes.length === 0) return 0;
  if (!flags.has('yes')) throw new UnsignedError('Do you want to continue? [Y/n] Abort.');
  if (!flags.values('option').includes('Dpkg::Options::=--force-confold'))
    throw failure('end of file on stdin at conffile prompt');
  if (!isOnline(system)) throw failure('Unable to fetch some archives');
  await spend(process, 'aptInstall');
  for (const { name, version } of changes) {
    stdout(`Setting up ${name} (${version}) ...\n`);
    installPackage(system, name, version);
  }
  return 0;
}

/** The simulator never leaves a package half installed, so there is nothing to configure. */
const dpkg: Program = (args, process) => {
  const flags = parseFlags(args, ['configure', 'a|pending', 'force-confdef', 'force-confold']);
  if (!flags.has('configure') || !flags.has('pending')) throw notSimulated('this action');
  requireRoot(process, 'requested operation requires superuser privilege', 2);
};

const dpkgQuery: Program = (args, { system, files, stdout, stderr }) => {
  const flags = parseFlags(args, ['W|show', 'f|showformat=']);
  const [name = '', ...more] = flags.operands;
  const format = flags.value('showformat');
  if (!flags.has('show') || format !== '${db:Status-Status} ${Version}\\n' || more.length > 0)
    throw notSimulated('this query');
  const isInImage =
    name === 'ca-certificates' || (name === 'curl' && files.exists('/usr/bin/curl'));
  const version = installedPackages(system).get(name) ?? (isInImage ? '1.0-1' : undefined);
  if (version) stdout(`installed ${version}\n`);
  else stderr(`dpkg-query: no packages found matching ${name}\n`);
  return version ? 0 : 1;
};

const aptGet: Program = (args, process) => {
  const known = ['q|quiet', 'y|yes', 'o|option=', 'no-install-recommends', 'no-upgrade'];
  known.push('s|simulate', 'with-new-pkgs', 'no-remove');
  const flags = parseFlags(args, [...known, 'allow-change-held-packages', 'allow-downgrades']);
  for (const setting of flags.values('option')) {
    const [name = ''] = setting.toLowerCase().split('=');
    if (!knownSettings.includes(name)) throw notSimulated(`the setting '${setting}'`);
  }
  requireRoot(process, 'E: Unable to acquire the dpkg frontend lock, are you root?', 100);
  const [command, ...requests] = flags.operands;
  if (command === 'upgrade') return upgrade(flags, requests, process);
  if (flags.has('simulate')) throw notSimulated(`a simulated ${command}`);
  if (command === 'update') return update(flags, process);
  if (command === 'install') return install(flags, requests, process);
  throw notSimulated(`the command '${command}'`);
};

function mark(hold: boolean): Program {
  return (args, process) => {
    const { packages, heldPackages } = process.system.guest;
    requireRoot(process, 'E: Executing dpkg failed. Are you root?', 100);
    for (const name of parseFlags(args).operands) {
      if (!packages.has(name)) throw failure(`Unable to locate package ${name}`);
      if (hold) heldPackages.add(name);
      else heldPackages.delete(name);
      process.stdout(hold ? `${name} set on hold.\n` : `Canceled hold on ${name}.\n`);
    }
  };
}

export const aptPrograms: Record<string, Program> = {
  dpkg,
  'dpkg-query': dpkgQuery,
  'apt-get': aptGet,
  'apt-mark': withSubcommands({ hold: mark(true), unhold: mark(false) }),
};
