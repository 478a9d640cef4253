/** Checks that the user or token can open consoles. It types nothing, and discards their output. */
import { onlineHosts } from '../../proxmox/cluster';
import { findSerialPort, NoSerialPortError } from '../../proxmox/serial';
import { openTermproxy, TokenConsoleError, type ConsolePort } from '../../proxmox/termproxy';
import { attempt, findingOf, type Finding, type DoctorContext } from './finding';
import { runningGuests } from './replies';

const MOST_VMS_TRIED = 10;

async function serialPortOfAnyVm(context: DoctorContext): Promise<ConsolePort | undefined> {
  for (const guest of runningGuests(context, 'qemu').slice(0, MOST_VMS_TRIED)) {
    try {
      return { ...guest, serial: await findSerialPort(context.client, guest, context.signal) };
    } catch (error) {
      if (!(error instanceof NoSerialPortError)) throw error;
    }
  }
  return undefined;
}

function checkConsole(
  { client, signal }: DoctorContext,
  kind: string,
  findPort: () => Promise<ConsolePort | undefined> | ConsolePort | undefined,
): Promise<Finding> {
  const check = `Console: ${kind}`;
  return attempt(check, async () => {
    const port = await findPort();
    if (!port)
      return { verdict: 'skipped', summary: `No running ${kind} with a console was found` };
    try {
      const options = { size: { columns: 80, rows: 24 }, onData: () => {}, signal };
      (await openTermproxy(client, port, options)).close();
    } catch (error) {
      if (error instanceof TokenConsoleError) return findingOf(check, 'warning', error);
      throw error;
    }
    const where = 'vmid' in port ? `guest ${port.vmid}` : port.host;
    return { verdict: 'ok', summary: `Opened on ${where}` };
  });
}

export function checkConsoles(context: DoctorContext): Promise<Finding[]> {
  const [host] = onlineHosts(context.resources);
  return Promise.all([
    checkConsole(context, 'host', () => (host ? { host } : undefined)),
    checkConsole(context, 'VM', () => serialPortOfAnyVm(context)),
    checkConsole(context, 'container', () => runningGuests(context, 'lxc')[0]),
  ]);
}
