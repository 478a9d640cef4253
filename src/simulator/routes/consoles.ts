import { root } from '../access/accounts';
import { containerConsole, serialTerminal } from '../consoles/guestTerminals';
import type { Pty } from '../consoles/pty';
import { runLoginShell, sessionOf } from '../guests/scripted/terminal/login';
import { ApiError } from '../model/apiError';
import { parseProperties } from '../model/values';
import { guestOf, type Call, type Route } from './route';

type Program = (terminal: Pty) => Promise<void>;

/** A container's console runs under dtach, which starts by clearing the screen. */
const clearScreen = '\x1b[H\x1b[J';

function vmProgram(call: Call): Program {
  const guest = guestOf(call, 'qemu');
  const display = parseProperties(guest.config.vga, 'type').type;
  const port = call.params.optional('serial') ?? /^serial\d$/.exec(display ?? '')?.[0];
  return (terminal) => serialTerminal(call.hypervisor, { guest, terminal }, port);
}

function containerProgram(call: Call): Program {
  const guest = guestOf(call, 'lxc');
  return (terminal) => {
    terminal.write(clearScreen);
    return containerConsole(call.hypervisor, { guest, terminal });
  };
}

/** Resolves to false if the terminal closes before a login succeeds. */
async function logIn({ host, accounts, clock }: Call, terminal: Pty): Promise<boolean> {
  for (;;) {
    const name = await terminal.readLine(`${host} login: `);
    if (name === undefined) return false;
    if (!name) continue;
    const password = await terminal.readLine('Password: ', { hidden: true });
    if (name === 'root' && password === accounts.users.get(root)?.password) return true;
    await clock.wait('refusedLogin');
    terminal.write('\nLogin incorrect\n');
  }
}

function hostProgram(call: Call): Program {
  return async (terminal) => {
    if (!call.caller.isRoot && !(await logIn(call, terminal))) return;
    await runLoginShell(sessionOf(call.machines.of(call.host).system, 'root'), terminal);
  };
}

function scopeOf({ caller }: Call, path: string, port: number): string {
  return `${caller.id}:${path}:${port}`;
}

/** The call succeeds in any guest state. An error appears only in the console's output. */
function startTermproxy(call: Call, path: string, program: Program): object {
  const { consoles, logins, datacenter, caller, host, apiHost } = call;
  const port = consoles.takePort();
  const scope = scopeOf(call, path, port);
  const ticket = logins.issueConsoleTicket(scope);
  const accepts = (line: string): boolean =>
    line === `${caller.id}:${ticket}` && logins.isConsoleTicketFor(scope, ticket);

  async function run(terminal: Pty): Promise<void> {
    const { online, address } = datacenter.host(host);
    if (!online) throw new Error(`ssh: connect to host ${address} port 22: No route to host`);
    await program(terminal);
  }

  const request = { path, user: caller.id, apiHost, host, run };
  const vmid = call.params.optional('vmid');
  const { upid } = call.startTask({
    type: vmid ? 'vncproxy' : 'vncshell',
    id: vmid,
    host: apiHost,
    work: (task) => consoles.serve(request, { port, task, accepts }),
  });
  return { user: caller.id, ticket, port: String(port), upid };
}

function checkTicket(call: Call, path: string): object {
  const port = call.params.number('port');
  if (!call.logins.isConsoleTicketFor(scopeOf(call, path, port), call.params.text('vncticket'))) {
    throw new ApiError(401, 'permission denied - invalid PVEVNC ticket');
  }
  return { port: String(port) };
}

function routesUnder(base: string, programOf: (call: Call) => Program): Route[] {
  const isGuest = base.includes('{vmid}');
  const needs: Route['needs'] = isGuest
    ? ['/vms/{vmid}', 'VM.Console']
    : ['/nodes/{node}', 'Sys.Console'];
  const pathOf = ({ params, host }: Call): string =>
    isGuest ? `/vms/${params.text('vmid')}` : `/nodes/${host}`;
  const common = { needs, isNotForwarded: true };
  return [
    {
      ...common,
      method: 'POST',
      path: `${base}/termproxy`,
      handle: (call) => startTermproxy(call, pathOf(call), programOf(call)),
    },
    {
      ...common,
      method: 'GET',
      path: `${base}/vncwebsocket`,
      handle: (call) => checkTicket(call, pathOf(call)),
    },
  ];
}

export const consoleRoutes: Route[] = [
  ...routesUnder('/nodes/{node}', hostProgram),
  ...routesUnder('/nodes/{node}/qemu/{vmid}', vmProgram),
  ...routesUnder('/nodes/{node}/lxc/{vmid}', containerProgram),
];
