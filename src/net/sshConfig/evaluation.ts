/** Collects the lines of the user's configuration that apply to one host. */
import { createHash } from 'node:crypto';
import { homedir, hostname, userInfo } from 'node:os';
import path from 'node:path';
import { SlipwayError } from '../../support/errors';
import { isGarbled, SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { matchesPatterns } from '../sshPatterns';
import { badLine, filesMatching, readConfigLines, type ConfigLine } from './lines';
import { meetsCriteria, type Candidate } from './match';

/** The values from `ssh`'s command line, which take precedence over the config file. */
export interface SshInvocation {
  user?: string;
  port?: number;
  /** The user if the config sets none. `ssh` would use the local user. */
  defaultUser?: string;
  env?: Readonly<Record<string, string | undefined>>;
}

const MAX_INCLUDE_DEPTH = 16;

/** `folder` is the user's `.ssh`, whose parent is their home. */
export function expandHome(file: string, folder: string | undefined): string {
  return file.replace(/^(~|%d)(?=[\\/])/, () => (folder ? path.dirname(folder) : homedir()));
}

/** A container may run under a user ID that has no name. */
function localUser(): { username: string; uid: number } {
  try {
    return userInfo();
  } catch {
    return { username: '', uid: process.getuid?.() ?? -1 };
  }
}

export class Evaluation {
  private readonly lines: ConfigLine[] = [];
  private readonly local = localUser();
  private wantsFinalPass = false;
  /** Set for the second pass, which matches `Host` patterns against it. */
  private finalHost: string | undefined;

  constructor(
    private readonly folder: string,
    private readonly name: string,
    private readonly given: SshInvocation,
  ) {}

  async run(): Promise<void> {
    const file = path.join(this.folder, 'config');
    await this.read(file, 0);
    const canonicalizes = /^(yes|true|always)$/i.test(this.value('canonicalizehostname') ?? '');
    if (!this.wantsFinalPass && !canonicalizes) return;
    this.finalHost = this.host;
    await this.read(file, 0);
  }

  /** For most keywords, only the first line takes effect. */
  all(...keywords: string[]): ConfigLine[] {
    const lines = this.lines.filter(({ keyword }) => keywords.includes(keyword));
    const garbled = lines.find(({ args }) => isGarbled(args.join()));
    if (garbled) throw badLine(garbled, `A value ${whyGarbled(garbled.args.join())}`, SAVE_AS_UTF8);
    return lines;
  }

  value(keyword: string): string | undefined {
    return this.all(keyword)[0]?.args[0];
  }

  get host(): string {
    const named = this.value('hostname')?.replace(/%[%h]/g, (token) =>
      token === '%h' ? this.name : '%',
    );
    const host = this.finalHost ?? named ?? this.name;
    // The zone of an IPv6 address is an interface name, which is case-sensitive.
    return host.includes(':') ? host : host.toLowerCase();
  }

  get port(): number | undefined {
    const [line] = this.all('port');
    if (!line) return undefined;
    const port = line.args[0] === 'ssh' ? 22 : Number(line.args[0]);
    if (Number.isInteger(port) && port >= 1 && port <= 65535) return port;
    throw badLine(line, 'The port is not a number from 1 to 65535');
  }

  get proxyJump(): string | undefined {
    const [line] = this.all('proxyjump', 'proxycommand');
    const jump = line?.keyword === 'proxyjump' ? line.args[0] : undefined;
    return jump?.toLowerCase() === 'none' ? undefined : jump;
  }

  /** Fills in `~`, `${VARIABLE}` and the tokens of ssh_config(5). */
  expand(text: string, line: ConfigLine): string {
    const tokens = this.tokens();
    const expanded = text.replace(
      /%(.?)|\$\{(\w+)\}/g,
      (written, token?: string, variable?: string) => {
        const value = variable ? this.given.env?.[variable] : tokens[token ?? ''];
        if (value !== undefined) return value;
        throw badLine(
          line,
          `${written} is ${variable ? 'not set' : 'not a valid ssh_config token'}`,
        );
      },
    );
    return expandHome(expanded, this.folder);
  }

  private get user(): string {
    return this.given.user ?? this.value('user') ?? this.given.defaultUser ?? this.local.username;
  }

  private tokens(): Record<string, string | undefined> {
    const { host, user, name } = this;
    const port = String(this.given.port ?? this.port ?? 22);
    const jump = this.proxyJump?.replace(/^.*[,@]|^ssh:\/\/|:\d+$/g, '') ?? '';
    return {
      '%': '%',
      C: createHash('sha1').update([hostname(), host, port, user, jump].join('')).digest('hex'),
      d: path.dirname(this.folder),
      h: host,
      i: String(this.local.uid),
      j: jump,
      k: this.value('hostkeyalias')?.toLowerCase() ?? name,
      L: hostname().split('.')[0],
      l: hostname(),
      n: name,
      p: port,
      r: user,
      u: this.local.username,
    };
  }

  private candidate(): Candidate {
    return {
      host: this.host,
      originalHost: this.name,
      user: this.user,
      localUser: this.local.username,
      tag: this.value('tag') ?? '',
      isFinalPass: this.finalHost !== undefined,
    };
  }

  /** A `Host` or `Match` block in an included file ends with that file. */
  private async read(file: string, depth: number): Promise<void> {
    if (depth > MAX_INCLUDE_DEPTH) {
      throw new SlipwayError(
        `${file} includes itself, or is more than ${MAX_INCLUDE_DEPTH} \`Include\` lines deep.`,
      );
    }
    let applies = true;
    for (const line of await readConfigLines(file)) {
      const { keyword, args } = line;
      if (keyword === 'host') {
        applies = matchesPatterns(this.finalHost ?? this.name, args);
      } else if (keyword === 'match') {
        this.wantsFinalPass ||= args.some((word) => word.toLowerCase() === 'final');
        applies = meetsCriteria(args, this.candidate());
      } else if (applies && keyword === 'include') {
        await this.include(line, depth);
      } else if (applies) {
        this.lines.push(line);
      }
    }
  }

  private async include(line: ConfigLine, depth: number): Promise<void> {
    for (const pattern of line.args) {
      const files = await filesMatching(path.resolve(this.folder, this.expand(pattern, line)));
      for (const file of files) await this.read(file, depth + 1);
    }
  }
}
