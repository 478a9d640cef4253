/** The changes that adoption makes to a container, and the single write that adds its record. */
import { distributionCalled } from '../../distributions/registry';
import {
  combine,
  NO_WORK,
  type Change,
  type Plan,
  type Step,
  type Work,
} from '../../engine/model/plan';
import type { StepKind } from '../../engine/model/stepKey';
import type { Reading } from '../../engine/observe/discovery';
import { hasErrors } from '../../engine/problems';
import { validateGraph } from '../../engine/schedule/graph';
import { rawKeyDetails } from '../../engine/steps/adopted';
import { hostPreparation } from '../../engine/steps/hosts';
import { MANAGED_KEYS } from '../../machines/container/adopted';
import { basicPackages } from '../../machines/preparation';
import { writeRecord, type MachineRecord } from '../../machines/record';
import { createParams, diffSettings } from '../../machines/settings/registry';
import { getConfig, updateConfig } from '../../proxmox/guests';
import type { ClusterSpec, Machine } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import type { Detail } from '../../support/differences';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { labelOf } from './containerChecks';

/** These steps change no guest and can still stop the run, so they come first. */
const BEFORE_ANY_CHANGE: StepKind[] = ['logins', 'read-secrets', 'tool', 'check-configs'];

export interface Adoption {
  machine: Machine;
  record: MachineRecord;
  reading: Reading;
  preparesHost: boolean;
}

/**
 * Written together with the record. A plan finds the container by its hostname, and the record
 * states that these DNS settings are applied.
 */
function firstParams(
  spec: ClusterSpec,
  { machine, record, reading }: Adoption,
): Record<string, string> {
  const { dns, domain } = networkOf(spec, machine.entry.settings);
  return {
    description: writeRecord(record, reading.config.description),
    hostname: record.name,
    ...(dns.length > 0 && { nameserver: dns.join(' ') }),
    ...(domain && { searchdomain: domain }),
  };
}

export function asAdopted(spec: ClusterSpec, adoption: Adoption): Reading {
  const { reading, record } = adoption;
  const config = { ...reading.config, ...firstParams(spec, adoption) };
  return { guest: reading.guest, config, ownership: { kind: 'ours', record } };
}

function settingDetails(spec: ClusterSpec, adoption: Adoption): Detail[] {
  const {
    record,
    reading: { config },
  } = adoption;
  const wanted = { ...createParams(record, {}), ...firstParams(spec, adoption) };
  const has: typeof config = { onboot: '0', ...config };
  const settings = MANAGED_KEYS.map((key) => ({
    key,
    from: has[key],
    to: wanted[key]?.toString(),
  }));
  const tags = diffSettings({ config, record }, record).filter(({ setting }) => setting === 'tags');
  return [
    ...settings.filter(({ from, to }) => to !== undefined && from !== to),
    ...tags.map(({ from, to }) => ({ key: 'tags', from, to })),
    ...rawKeyDetails(record.adopted?.rawKeys ?? [], 'to'),
  ];
}

function describe(spec: ClusterSpec, adoption: Adoption): Change[] {
  const { machine, record, reading } = adoption;
  const { distribution, version } = record.cluster;
  const system = distributionCalled(distribution).system({ spec, version }, machine);
  const packages = [...basicPackages(machine), ...machine.entry.settings.packages];
  const files = system.preview().map(({ path }) => path);
  const row = (words: string): Change => {
    return { action: 'update', target: record.name, summary: `${labelOf(reading)}: ${words}` };
  };
  return [
    {
      ...row("add Slipway's record to its notes, change its settings and restart it"),
      effect: 'restart',
      reboot: 'yes',
      details: settingDetails(spec, adoption),
    },
    row(`add SSH keys for root, and write ${listInWords(files)}`),
    row(
      `install ${listInWords([`${distribution} ${version}`, ...packages])}, add the API's name to /etc/hosts, and join it to ${spec.name} at ${record.address}`,
    ),
  ];
}

export function adoptionWork(spec: ClusterSpec, adoption: Adoption): Work {
  const { record, reading, preparesHost } = adoption;
  const { guest, config } = reading;
  const step: Step = {
    key: { kind: 'adopt', target: record.name },
    title: 'Record its original settings',
    machine: record.name,
    // Prepare the host now, because later runs do not prepare the host of an existing machine.
    after: [{ kind: 'prepare-host', target: guest.host }],
    async run({ session: { client } }, { signal }) {
      const { digest } = await getConfig(client, guest, signal);
      if (digest !== config.digest) {
        throw new SlipwayError(
          `${labelOf(reading)} changed after the plan was created, so Slipway left it alone.`,
          {
            hint: 'Adopt it again.',
          },
        );
      }
      await updateConfig(client, guest, { ...firstParams(spec, adoption), digest }, { signal });
    },
  };
  return combine([
    preparesHost ? hostPreparation(guest.host, spec.name) : NO_WORK,
    { changes: describe(spec, adoption), steps: [step] },
  ]);
}

/** `apply` is the plan that sets the container up, computed as if it were already adopted. */
export function withAdoption(apply: Plan, spec: ClusterSpec, adoption: Adoption): Plan {
  if (hasErrors(apply.problems)) return apply;
  const { name } = adoption.record;
  const work = adoptionWork(spec, adoption);
  const first = apply.steps.filter(({ key }) => BEFORE_ANY_CHANGE.includes(key.kind));
  const after =
    (earlier: Step[]) =>
    (step: Step): Step => {
      return { ...step, needs: [...(step.needs ?? []), ...earlier.map(({ key }) => key)] };
    };
  const steps = [
    ...first,
    ...work.steps.map(after(first)),
    ...apply.steps.filter((step) => !first.includes(step)).map(after(work.steps)),
  ];
  validateGraph(steps);
  const others = apply.changes.filter(({ target }) => target !== name);
  return { ...apply, changes: [...work.changes, ...others], steps };
}
