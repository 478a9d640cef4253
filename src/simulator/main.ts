import { parseArgs } from 'node:util';
import type { PveVersion } from './access/roles';
import { serveHostPower } from './hostPower';
import { messageOf } from './model/apiError';
import { startSimulator, type SimulatorOptions } from './simulator';

function optionsFromArguments(): SimulatorOptions {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: {
      hosts: text,
      'arm-hosts': text,
      guests: text,
      pve: text,
      stock: { type: 'boolean' },
      'time-scale': text,
      listen: text,
    },
  });
  const number = (value?: string): number | undefined =>
    value === undefined ? undefined : Number(value);
  return {
    hosts: number(values.hosts),
    armHosts: number(values['arm-hosts']),
    guests: number(values.guests),
    pve: number(values.pve) as PveVersion | undefined,
    stock: values.stock,
    timeScale: number(values['time-scale']),
    listenAddress: values.listen,
  };
}

async function main(): Promise<void> {
  const stopAsked = new Promise((resolve) => {
    for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) process.once(event, resolve);
    // The parent may have exited before the `disconnect` listener was registered.
    if (process.send && !process.connected) resolve(undefined);
  });
  const simulator = await startSimulator(optionsFromArguments());
  const power = await serveHostPower(simulator);
  console.log(JSON.stringify({ env: { ...simulator.env, SLIPWAY_DEMO_POWER: power.url } }));
  await stopAsked;
  await power.close();
  await simulator.close();
}

main().then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(`The simulator could not run: ${messageOf(error)}`);
    process.exit(1);
  },
);
