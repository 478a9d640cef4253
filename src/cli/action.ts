/** The wrapper around every command. It handles cancellation, errors and the exit status. */
import type { Command } from 'commander';
import type { Session } from '../machines/access/session';
import { settingsFrom, type Environment } from '../machines/access/settings';
import { useSpecSecrets } from '../operations/secrets';
import type { ClusterSpec } from '../spec/model';
import { quietActivity, type Activity } from '../support/activity';
import { asSlipwayError, describeError, isCancellation, SlipwayError } from '../support/errors';
import { asFullDisk } from '../support/fullDisk';
import { printable } from '../support/lines';
import { CommandConnection } from './connection';
import { paint, printJson, tell } from './terminal';

export const EXIT_FAILED = 1;
export const EXIT_USAGE = 2;
export const EXIT_CHANGES = 3;

/** The command's arguments or options are invalid. */
export class UsageError extends SlipwayError {
  static override readonly code = 'usage';
}

export interface Invocation<Options = object> {
  args: string[];
  options: Options & { json?: boolean; yes?: boolean };
  signal: AbortSignal;
  activity: Activity;
  /** Set by `loadSpec`, so that a session knows where the spec's secrets are. */
  opened?: { spec: ClusterSpec; specFolder: string };
  /** Opens a session, which is closed when the command ends. */
  connect: (env?: Environment) => Session;
}

/** Resolves to false if the command has already reported its own failure. */
export type Handler<Options> = (invocation: Invocation<Options>) => Promise<boolean | void>;

export function errorJson(error: unknown): object {
  const { code, message, hint, evidence } = asSlipwayError(error);
  return { code, message, hint, evidence };
}

function report(error: unknown, json: boolean | undefined): void {
  const label = isCancellation(error) ? '' : paint('red', 'Error: ', process.stderr);
  tell(label + printable(describeError(error)));
  if (json) printJson({ error: errorJson(error) });
  process.exitCode = error instanceof UsageError ? EXIT_USAGE : EXIT_FAILED;
}

export function handle<Options>(command: Command, handler: Handler<Options>): void {
  command.option('--json', 'print the result as JSON').action(async () => {
    const options = command.optsWithGlobals<Invocation<Options>['options']>();
    const stop = new AbortController();
    // Handle only the first Ctrl+C, so that a second one ends the process immediately.
    process.once('SIGINT', () => stop.abort());
    // These often arrive twice, because a shell or npm forwards a signal sent to the process group.
    for (const name of ['SIGHUP', 'SIGTERM']) process.on(name, () => stop.abort());

    const activity = quietActivity(stop.signal, (text) => tell(paint('dim', text, process.stderr)));
    activity.warn = (text) => tell(paint('yellow', 'Warning: ', process.stderr) + text);
    const connections: CommandConnection[] = [];
    const connect = (env: Environment = process.env): Session => {
      const connection = new CommandConnection(settingsFrom(env), activity);
      connections.push(connection);
      const { opened } = invocation;
      if (opened) useSpecSecrets(connection.session, opened.spec, opened.specFolder);
      return connection.session;
    };

    const invocation: Invocation<Options> = {
      args: command.args,
      options,
      signal: stop.signal,
      activity,
      connect,
    };

    try {
      if ((await handler(invocation)) === false) process.exitCode = EXIT_FAILED;
    } catch (error) {
      report(asFullDisk(error) ?? connections.at(-1)?.explain(error) ?? error, options.json);
    } finally {
      await Promise.all(connections.map((connection) => connection.close()));
    }
  });
}
