import { Agent } from 'undici';
import { sendRequest } from '../../net/http';
import { SlipwayError, throwIfCancelled } from '../../support/errors';
import { printable } from '../../support/lines';
import { SECOND } from '../../support/wait';
import { UsageError, type Invocation } from '../action';
import { print, printJson } from '../terminal';

const CONNECT = 'Run `slipway demo serve`, and paste the lines that it prints into this terminal.';

/** Only the simulator serves this URL, so the command cannot affect a real host. */
export async function demoPower(
  power: 'on' | 'off',
  { args: [host = ''], options, signal }: Invocation,
): Promise<void> {
  const base = process.env.SLIPWAY_DEMO_POWER ?? '';
  if (!URL.canParse(base))
    throw new UsageError('This terminal is not connected to a demo.', { hint: CONNECT });
  const reply = await sendRequest({
    dispatcher: new Agent(),
    url: new URL(`${base}/${power}/${encodeURIComponent(host)}`),
    method: 'POST',
    reset: true,
    timeoutMs: 30 * SECOND,
    maxBytes: 4096,
    signal,
  }).catch((cause: unknown) => {
    throwIfCancelled(signal);
    throw new SlipwayError('The demo does not respond.', { hint: CONNECT, cause });
  });
  if (reply.status !== 204) {
    throw new SlipwayError(`The demo could not power ${power} "${printable(host)}".`, {
      hint: reply.body.toString() || CONNECT,
    });
  }
  if (options.json) printJson({ host, power });
  else print(`The simulated host ${host} is powered ${power}.`);
}
