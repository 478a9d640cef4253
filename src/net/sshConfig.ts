/** Reads the user's OpenSSH configuration as `ssh -G` does. Nothing in it is ever run. */
import { Evaluation, type SshInvocation } from './sshConfig/evaluation';

export { expandHome, type SshInvocation } from './sshConfig/evaluation';

export interface SshHostConfig {
  hostName?: string;
  user?: string;
  port?: number;
  hostKeyAlias?: string;
  proxyJump?: string;
  /** A socket, `none` or `SSH_AUTH_SOCK`. */
  identityAgent?: string;
  /** Absent if the config lists none, in which case OpenSSH's default files apply. */
  identityFiles?: string[];
  knownHostsFiles?: string[];
}

function pathsOf(config: Evaluation, keyword: string, lineLimit?: number): string[] | undefined {
  const lines = config.all(keyword).slice(0, lineLimit);
  if (lines.length === 0) return undefined;
  const paths = lines.flatMap((line) =>
    line.args
      .filter((file) => file.toLowerCase() !== 'none')
      .map((file) => config.expand(file, line)),
  );
  return [...new Set(paths)];
}

function agentOf(config: Evaluation, { env }: SshInvocation): string | undefined {
  const [line] = config.all('identityagent');
  const written = line?.args[0];
  if (!line || !written) return undefined;
  const variable = /^\$(\w+)$/.exec(written)?.[1];
  if (variable === 'SSH_AUTH_SOCK') return variable;
  return variable ? env?.[variable] || 'none' : config.expand(written, line);
}

function proxyJumpOf(config: Evaluation): string | undefined {
  const [line] = config.all('proxyjump');
  return line && config.proxyJump && config.expand(config.proxyJump, line);
}

export async function readSshConfig(
  folder: string | undefined,
  name: string,
  given: SshInvocation = {},
): Promise<SshHostConfig> {
  if (!folder) return {};
  const config = new Evaluation(folder, name, given);
  await config.run();
  return {
    hostName: config.value('hostname') && config.host,
    user: config.value('user'),
    port: config.port,
    hostKeyAlias: config.value('hostkeyalias')?.toLowerCase(),
    proxyJump: proxyJumpOf(config),
    identityAgent: agentOf(config, given),
    identityFiles: pathsOf(config, 'identityfile'),
    knownHostsFiles: pathsOf(config, 'userknownhostsfile', 1),
  };
}
