import { encrypt } from 'unixcrypt';
import { knownModules, showModule } from '../kernel';
import { execute, findExecutable } from '../shell/execute';
import { parseFlags } from '../shell/flags';
import { runScript } from '../shell/interpreter';
import {
  linesOf,
  notSimulated,
  type Program,
  ProgramError,
  readOperands,
  requireRoot,
  withoutArguments,
} from '../shell/process';
import { runInteractiveShell } from '../terminal/interactiveShell';
import { homeOf, maySudoWithoutPassword, setPasswordHash } from '../users';

const sh: Program = async (args, process) => {
  const flags = parseFlags(args, ['c', 'e', 'u']);
  if (args.length === 0 && process.terminal) return runInteractiveShell(process, process.terminal);
  const [first = '', ...more] = flags.operands;
  if (more.length > 0) throw notSimulated('passing arguments to a script');
  const script = flags.has('c') ? first : (await readOperands(process, flags.operands)).toString();
  return runScript(script, process, ['e', 'u'].filter((option) => flags.has(option)).join(''));
};

const sudo: Program = (args, process) => {
  const { files } = process;
  if (['-i', '-s'].includes(args.join(' '))) return sudo(['bash'], process);
  const start = args.findIndex((arg) => !arg.startsWith('-'));
  if (start < 0) throw new ProgramError('a command is required');
  parseFlags(args.slice(0, start), ['n|non-interactive']);
  if (!maySudoWithoutPassword(files, files.user)) throw new ProgramError('a password is required');
  const [name = ''] = args.slice(start);
  if (!findExecutable(files.as('root'), name)) throw new ProgramError(`${name}: command not found`);
  return execute(args.slice(start), {
    ...process,
    files: files.as('root'),
    env: { HOME: '/root' },
  });
};

const runuser: Program = (args, process) => {
  const [option, user = '', separator, ...argv] = args;
  if (option !== '-u' || separator !== '--') throw notSimulated('a form other than -u USER --');
  requireRoot(process, 'may not be used by non-root users');
  if (!homeOf(process.files, user)) throw new ProgramError(`user ${user} does not exist`);
  return execute(argv, { ...process, files: process.files.as(user) });
};

const modprobe: Program = (args, process) => {
  const { files, system } = process;
  const flags = parseFlags(args, ['a|all']);
  for (const module of flags.operands.slice(0, flags.has('all') ? undefined : 1)) {
    requireRoot(process, `ERROR: could not insert '${module}': Operation not permitted`);
    if (system.guest.isContainer) {
      throw new ProgramError(`FATAL: Module ${module} not found in directory /lib/modules`);
    }
    if (!knownModules.includes(module)) throw notSimulated(`the module '${module}'`);
    showModule(files, module);
  }
};

const sysctl: Program = (args, { files, stdout }) => {
  const flags = parseFlags(args, ['p|load', 'w|write']);
  const settings = flags.has('load')
    ? flags.operands.flatMap((file) => linesOf(files.read(file)))
    : flags.operands;
  for (const setting of settings.filter((line) => !/^\s*(#|$)/.test(line))) {
    const [name = '', value] = setting.split('=').map((part) => part.trim());
    const file = `/proc/sys/${name.replaceAll('.', '/')}`;
    if (!files.exists(file))
      throw new ProgramError(`cannot stat ${file}: No such file or directory`);
    if (value !== undefined) files.write(file, `${value}\n`);
    stdout(`${name} = ${files.readText(file)}`);
  }
};

export const systemPrograms: Record<string, Program> = {
  sh,
  bash: sh,
  sudo,
  env(args, process) {
    const start = args.findIndex((arg) => !arg.includes('='));
    if (start < 0) throw notSimulated('printing the environment');
    const settings = args.slice(0, start).map((arg) => arg.split('=') as [string, string]);
    const env = { ...process.env, ...Object.fromEntries(settings) };
    return execute(args.slice(start), { ...process, env });
  },
  runuser,
  modprobe,
  sysctl,
  true: () => 0,
  false: () => 1,
  sync: withoutArguments(() => 0),
  async chpasswd(args, process) {
    const isHashed = parseFlags(args, ['e|encrypted']).has('encrypted');
    requireRoot(process, 'Permission denied.');
    for (const line of linesOf(await process.stdin())) {
      const [, user = '', password = ''] = /^([^:]+):(.*)$/.exec(line) ?? [];
      if (!homeOf(process.files, user)) throw new ProgramError(`user '${user}' does not exist`);
      setPasswordHash(process.files, user, isHashed ? password : encrypt(password));
    }
  },
  // The image has no swap.
  swapoff(args, process) {
    parseFlags(args, ['a|all']);
    requireRoot(process, 'Not superuser.');
  },
  'update-ca-certificates': (args, process) => {
    parseFlags(args, ['f|fresh']);
    requireRoot(process, '/etc/ssl/certs: Permission denied');
    const added = process.files.list('/usr/local/share/ca-certificates').length;
    process.stdout(
      `Updating certificates in /etc/ssl/certs...\n${added} added, 0 removed; done.\n`,
    );
  },
};
