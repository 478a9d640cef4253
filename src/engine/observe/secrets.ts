/** Finds the machines whose secrets differ from the current values in the spec's sources. */
import { BEGUN } from '../../machines/givenSettings';
import type { MachineRecord } from '../../machines/record';
import type { ClusterSpec, Problem, SpecPath } from '../../spec/model';
import { formatPath } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import { describeInLine, type SlipwayError } from '../../support/errors';
import { matchesDigest } from '../../support/saltedDigest';
import { UnusableSecretError, type SecretReader } from '../../tools/secretReader';
import { matchMachines } from '../model/assignment';
import { digestInput, secretsGivenTo, type GivenSecret } from '../model/givenSecrets';
import type { ObservedMachine } from '../model/machines';
import { error, warning, withoutRepeats } from '../problems';
import type { KnownMachines } from './configs';

/** No setting has this digest, so the diff finds the setting changed. */
const OUTDATED = 'outdated';

/** For a secret that a machine was given, and that this plan could not read. */
export function notCompared(path: SpecPath, fault: SlipwayError): Problem {
  if (fault instanceof UnusableSecretError) return error(path, describeInLine(fault));
  const message = `This plan could not check whether \`${formatPath(path)}\` has changed. ${fault.message}`;
  return { ...warning(path, message), code: 'not-checked' };
}

class Comparison {
  readonly problems: Problem[] = [];
  /** Cached, because machines from one run share digests and hashing is deliberately slow. */
  private readonly matches = new Map<string, Promise<boolean>>();

  constructor(
    private readonly spec: ClusterSpec,
    private readonly reader: SecretReader,
    private readonly activity: Activity,
  ) {}

  async hasChanged(secret: GivenSecret, { digests }: MachineRecord): Promise<boolean> {
    const digest = digests.secrets?.[secret.key];
    if (digest === BEGUN) return true;
    // Without a digest, the database had a generated password. Other secrets are unknown.
    if (!digest) return secret.use === 'datastore' && this.spec.datastorePassword !== undefined;
    const text = await this.reader.peek(secret, this.activity);
    if (typeof text !== 'string') {
      this.problems.push(notCompared(secret.path, text));
      return false;
    }
    const id = `${secret.key} ${digest}`;
    const matches = this.matches.get(id) ?? matchesDigest(digestInput(secret, text), digest);
    this.matches.set(id, matches);
    return !(await matches);
  }
}

function refuseOtherServer({ path }: GivenSecret): Problem {
  return error(
    path,
    '`datastore.url` now points to a different server, user or database than the control planes use. Revert it. If you moved the data there on purpose, read the URL from another variable or file.',
  );
}

function withChanged(machine: ObservedMachine, changed: GivenSecret[]): ObservedMachine {
  const digests = { ...machine.record.digests };
  for (const { use } of changed) {
    if (use === 'distribution') digests.distribution = OUTDATED;
    else if (use !== 'datastore' && use !== 'server' && digests.firstBootSettings)
      digests.firstBootSettings = { ...digests.firstBootSettings, [use]: OUTDATED };
  }
  const changedSecrets = [...new Set(changed.map(({ path }) => formatPath(path)))];
  return { ...machine, record: { ...machine.record, digests }, changedSecrets };
}

/** Returns the machines, with the digest invalidated for each setting whose secret changed. */
export async function observeSecrets(
  spec: ClusterSpec,
  known: KnownMachines,
  reader: SecretReader,
  activity: Activity,
): Promise<{ machines: ObservedMachine[]; problems: Problem[] }> {
  const comparison = new Comparison(spec, reader, activity);
  const marked = new Map<ObservedMachine, ObservedMachine>();
  for (const { machine, existing } of matchMachines(known.assigned, known.machines)) {
    if (!existing) continue;
    const changed: GivenSecret[] = [];
    for (const secret of secretsGivenTo(spec, known.distribution, machine))
      if (await comparison.hasChanged(secret, existing.record)) changed.push(secret);
    if (changed.length > 0) marked.set(existing, withChanged(existing, changed));
    // A machine that has not joined yet, as in a restore, can use any database in the spec.
    if (existing.record.stage !== 'created')
      comparison.problems.push(
        ...changed.filter(({ use }) => use === 'server').map(refuseOtherServer),
      );
  }
  return {
    machines: known.machines.map((machine) => marked.get(machine) ?? machine),
    problems: withoutRepeats(comparison.problems),
  };
}
