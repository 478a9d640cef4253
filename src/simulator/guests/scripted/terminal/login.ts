import { type Process, spend } from '../shell/process';
import type { System } from '../system';
import { homeOf, isPasswordOf } from '../users';
import { runInteractiveShell } from './interactiveShell';
import type { Terminal } from './terminal';

/** The process for a user who has just logged in. */
export function sessionOf(system: System, user: string): Process {
  const home = homeOf(system.files, user) ?? '/';
  const files = system.files.as(user).from(system.files.exists(home) ? home : '/');
  return { ...system.process(), files, env: { HOME: home, USER: user } };
}

export function runLoginShell(process: Process, terminal: Terminal): Promise<number> {
  terminal.write(process.files.readOptional('/etc/motd') ?? '');
  return runInteractiveShell(process, terminal);
}

/** Shows the login prompt repeatedly for as long as the machine is running. */
export async function runGetty(system: System, terminal: Terminal, line: string): Promise<void> {
  while (system.isRunning) {
    const issue = system.files.readOptional('/etc/issue') ?? '';
    terminal.write(`\n${issue.replace('\\n', system.hostname).replace('\\l', line)}`);
    const user = (await terminal.readLine(`${system.hostname} login: `))?.trim();
    if (!user) continue;
    const password = await terminal.readLine('Password: ', { hidden: true });
    if (isPasswordOf(system.files, user, password ?? '')) {
      await runLoginShell(sessionOf(system, user), terminal);
    } else {
      await spend(system.process(), 'refusedGuestLogin');
      terminal.write('\nLogin incorrect\n');
    }
  }
}
