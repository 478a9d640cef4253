import { split } from 'shlex';
import type { Files } from './files';
import { linesOf, ProgramError } from './shell/process';

const unitFolders = ['/etc/systemd/system', '/usr/lib/systemd/system'];

export function findUnitFile(files: Files, name: string): string | undefined {
  return unitFolders.map((folder) => `${folder}/${name}`).find((file) => files.exists(file));
}

function wordsOf(text: string): string[] {
  try {
    return split(text);
  } catch {
    throw new ProgramError('Unit has a bad unit file setting: unbalanced quoting');
  }
}

function variablesOf(assignments: string[]): Record<string, string> {
  const pairs = assignments.map((assignment) => /^(\w+)=(.*)$/.exec(assignment) ?? []);
  return Object.fromEntries(pairs.flatMap(([, name, value = '']) => (name ? [[name, value]] : [])));
}

/** A unit's file and its drop-ins. */
export class UnitFile {
  readonly path: string;
  private readonly lines: string[];

  constructor(
    private readonly files: Files,
    name: string,
  ) {
    const path = findUnitFile(files, name);
    if (!path) throw new ProgramError(`Unit ${name} not found.`, 5);
    const dropIns = files
      .list(`${unitFolders[0]}/${name}.d`)
      .filter((one) => one.endsWith('.conf'));
    this.path = path;
    this.lines = [path, ...dropIns].flatMap((file) =>
      linesOf(files.readText(file).replaceAll('\\\n', ' ')),
    );
  }

  /** An empty value clears the earlier values of the key. */
  values(key: string): string[] {
    const values = this.lines
      .filter((line) => line.startsWith(`${key}=`))
      .map((line) => line.slice(key.length + 1).replaceAll('%%', '%'));
    return values.slice(values.lastIndexOf('') + 1);
  }

  value(key: string): string | undefined {
    return this.values(key).at(-1);
  }

  get meetsConditions(): boolean {
    const exists = (path: string): boolean =>
      path.startsWith('!') ? !exists(path.slice(1)) : this.files.exists(path);
    const isFilled = (path: string): boolean => Boolean(this.files.readOptional(path));
    return (
      this.values('ConditionPathExists').every(exists) &&
      this.values('ConditionFileNotEmpty').every(isFilled)
    );
  }

  environment(): Record<string, string> {
    const fromFiles = this.values('EnvironmentFile')
      .filter((file) => !file.startsWith('-') || this.files.exists(file.slice(1)))
      .flatMap((file) => linesOf(this.files.read(file.replace(/^-/, ''))))
      .map((line) => line.replace(/^(\w+)=(["'])(.*)\2$/, '$1=$3'));
    return variablesOf([...this.values('Environment').flatMap(wordsOf), ...fromFiles]);
  }

  /** The commands that run when the unit starts, in order. */
  commands(env: Record<string, string>): { argv: string[]; mayFail: boolean }[] {
    return ['ExecStartPre', 'ExecStart', 'ExecStartPost']
      .flatMap((key) => this.values(key))
      .map((line) => ({
        mayFail: line.startsWith('-'),
        argv: wordsOf(line.replace(/^[-+]+/, '')).map((word) =>
          word.replace(/\$\{(\w+)\}/g, (_match, name: string) => env[name] ?? ''),
        ),
      }));
  }
}
