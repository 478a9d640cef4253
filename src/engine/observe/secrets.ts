/** Finds the machines that were given other secrets than the spec's sources now hold. */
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
  const message = `This plan does not tell whether \`${formatPath(path)}\` has changed. ${fault.message}`;
  return { ...warning(path, message), code: 'not-checked' };
}

class Comparison {
  readonly problems: Problem[] = [];
  /** The machines of one run share their digests, and each comparison is slow on purpose. */
  private readonly matches = new Map<string, Promise<boolean>>();

  constructor(
    private readonly spec: ClusterSpec,
    private readonly reader: SecretReader,
    private readonly activity: Activity,
  ) {}

  async hasChanged(secret: GivenSecret, { digests }: MachineRecord): Promise<boolean> {
    const digest = digests.secrets?.[secret.key];
    if (digest === BEGUN) return true;
    // The database has had a generated password so far. Of other secrets nothing is known.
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
    '`datastore.url` now names another server, user or database than the control planes use. Put it back. If the data was moved there on purpose, read the URL from another variable or file.',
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

/** The machines, with the digest of each setting spoilt whose secret has changed. */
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
    // One that has yet to join, as in a restore, takes whichever database the spec names.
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
