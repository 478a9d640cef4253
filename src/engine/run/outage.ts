/** While Proxmox is unreachable, a step's last status would wrongly look current. */
import type { ProxmoxClient } from '../../proxmox/client';
import { formatUtc } from '../../support/format';
import { SECOND } from '../../support/wait';
import type { RunEvent, StepInfo } from './events';

type Listener = (event: RunEvent) => void;

interface RunningStep {
  step: StepInfo;
  status: string;
  /** Whether the outage message currently replaces the step's status. */
  isCovered: boolean;
}

function describeOutage({ endpoint, unreachableSince }: ProxmoxClient): string | undefined {
  if (!unreachableSince) return undefined;
  const since = `${formatUtc(unreachableSince)} UTC`;
  return `Proxmox at ${new URL(endpoint).host} has been unreachable since ${since}. Slipway is retrying.`;
}

/** Runs `work` with a listener that passes its events on, and adds a status for each outage. */
export async function reportingOutages(
  client: ProxmoxClient,
  onEvent: Listener,
  work: (onEvent: Listener) => Promise<void>,
): Promise<void> {
  const running = new Map<string, RunningStep>();

  function passOn(event: RunEvent): void {
    const { step } = event;
    const known = running.get(step.id);
    if (event.type === 'started') {
      running.set(step.id, { step, status: step.title, isCovered: false });
    } else if (event.type === 'status' && known) {
      known.status = event.text;
      if (known.isCovered) return;
    } else if (!('text' in event)) {
      running.delete(step.id);
    }
    onEvent(event);
  }

  function look(): void {
    const outage = describeOutage(client);
    const isOutage = outage !== undefined;
    for (const each of running.values()) {
      if (each.isCovered === isOutage) continue;
      each.isCovered = isOutage;
      onEvent({ type: 'status', step: each.step, text: outage ?? each.status, isOutage });
    }
  }

  const timer = setInterval(look, SECOND);
  await work(passOn).finally(() => clearInterval(timer));
}
