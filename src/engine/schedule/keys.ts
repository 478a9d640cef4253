/** Where the steps for SSH keys go among the other steps of a run. */
import type { Step } from '../model/plan';
import { stepId, type StepKey, type StepKind } from '../model/stepKey';
import { StepGraph } from './graph';

/** These steps take a running machine out of service, temporarily or permanently. */
const DISRUPTIONS: StepKind[] = ['update-node', 'rejoin', 'reset-node', 'remove-node', 'delete'];

function powerKeys(target: string): StepKey[] {
  return [
    { kind: 'start', target },
    { kind: 'lease', target },
  ];
}

/** Whatever waited for the machine to start now waits for the key too. */
function installOnceStarted(graph: StepGraph, target: string): void {
  const install: StepKey = { kind: 'install-key', target };
  const power = powerKeys(target).map(stepId);
  const waiting = graph.steps.filter(({ key, needs, after }) => {
    const follows = [...needs, ...after].some((earlier) => power.includes(stepId(earlier)));
    return follows && !power.includes(stepId(key));
  });
  graph.needs(
    waiting.map(({ key }) => key),
    [install],
  );
  graph.after([install], powerKeys(target));
}

export interface KeyOrder {
  /** The machines that get this computer's key once this run has started them. */
  installedLate: string[];
  /** The machines whose keys are read for the new ones, if this run has to start them first. */
  startedSources: string[];
}

export function orderKeySteps(steps: Step[], { installedLate, startedSources }: KeyOrder): Step[] {
  const graph = new StepGraph(steps);
  const reading = graph.keysOf('read-keys');
  graph.after(reading, startedSources.flatMap(powerKeys));
  // If the source machines are running, their keys are read before any step disrupts them.
  if (startedSources.length === 0) graph.needs(graph.keysOf(...DISRUPTIONS), reading);
  graph.needs(graph.keysOf('copy-keys'), reading);

  const installs = graph.keysOf('install-key');
  const first = installs.filter(({ target }) => !installedLate.includes(String(target)));
  graph.needs(graph.keysExcept(first), first);
  for (const target of installedLate) installOnceStarted(graph, target);

  // A machine is ready only once it has its keys, so that a resumed run still copies them.
  for (const { key, machine: target = '' } of steps) {
    if (key.kind === 'copy-keys') {
      const finishing: StepKey[] = [
        { kind: 'ready', target },
        { kind: 'configure-service', target },
      ];
      graph.needs(finishing, [key]);
    }
    if (key.kind === 'remove-keys')
      graph.needs(
        [
          { kind: 'update-node', target },
          { kind: 'rejoin', target },
        ],
        [key],
      );
  }
  return graph.steps;
}

export function scheduleRevocation(recording: Step[], removals: Step[]): Step[] {
  const graph = new StepGraph([...recording, ...removals]);
  graph.needs(graph.keysOf('remove-keys'), graph.keysOf('record-revocation'));
  return graph.steps;
}
