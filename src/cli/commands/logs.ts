import { findGuest } from '../../machines/access/guest';
import { describeVerdict, tailCloudInit } from '../../operations/logs/tail';
import type { Invocation } from '../action';
import { paint, print, printJson, tell } from '../terminal';

export async function logs(invocation: Invocation<{ user?: string }>): Promise<boolean> {
  const { args, options, signal, activity, connect } = invocation;
  const session = connect();
  const guest = await findGuest(session, args[0] ?? '', signal);
  const lines: string[] = [];
  const routes: string[] = [];
  const verdict = await tailCloudInit(session, guest, {
    onLine(line) {
      lines.push(line);
      (options.json ? tell : print)(line);
    },
    onRoute(text, route) {
      if (route) routes.push(route);
      activity.status(text);
    },
    user: options.user,
    signal,
  });
  const isWell = verdict.outcome === 'done' || verdict.outcome === 'warnings';
  if (options.json) printJson({ vmid: guest.vmid, ...verdict, routes, lines });
  else tell(paint(isWell ? 'green' : 'red', describeVerdict(verdict).join('\n'), process.stderr));
  return isWell;
}
