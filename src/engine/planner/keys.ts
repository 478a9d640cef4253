/** Adds SSH key steps to an apply, for this computer's key, other computers' and revoked keys. */
import type { Distribution } from '../../distributions/distribution';
import type { Session } from '../../machines/access/session';
import {
  hasManagedKeys,
  isRevoked,
  mayHaveRevokedKey,
  revocationsOf,
  type Revocations,
} from '../../machines/keyRecord';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import {
  checkSpecKeys,
  checkWaysIn,
  refuseRevokedOwnKey,
  warnOfNoTakeover,
  type ShutMachine,
} from '../checks/keys';
import { checkUnlocked } from '../checks/existingMachines';
import { checkPrivileges, onGuest } from '../model/privileges';
import { checkLogins } from '../checks/logins';
import { guestLabel, type ObservedMachine } from '../model/machines';
import { combine, NO_WORK, type Change, type Plan, type Work } from '../model/plan';
import type { StepKind } from '../model/stepKey';
import type { ClusterState } from '../observe/clusterState';
import {
  findObstacle,
  isUp,
  missingAgentPrivilege,
  observeLogins,
  type ObservedLogins,
} from '../observe/logins';
import { hasErrors, warning, withoutRepeats } from '../problems';
import { orderKeySteps } from '../schedule/keys';
import { installKeyStep, readKeysStep, removeKeysStep, type KeyRoute } from '../steps/keys';

interface KeyFacts extends ObservedLogins {
  plan: Plan;
  machines: ObservedMachine[];
  revoked: Revocations;
}

type Installs = Map<ObservedMachine, KeyRoute>;

function hasStep({ steps }: Plan, kind: StepKind, { record }: ObservedMachine): boolean {
  return steps.some(({ key }) => key.kind === kind && key.target === record.name);
}

function isDeleted({ machines }: Plan, { ref }: ObservedMachine): boolean {
  return machines.some(({ vmid, action }) => vmid === ref.vmid && action === 'delete');
}

function isNeeded({ logins = [] }: Plan, { record }: ObservedMachine): boolean {
  return logins.some(({ vmid }) => vmid === record.vmid);
}

function changeOn({ record, ref }: ObservedMachine, words: string): Change {
  const summary = `${guestLabel(record)} on ${ref.host}: ${words}`;
  return { action: 'update', target: record.name, summary, effect: 'live' };
}

/** How the machine gets this computer's key. Undefined if it needs none. */
function routeFor(machine: ObservedMachine, facts: KeyFacts): KeyRoute | undefined {
  const { plan, results, ownKey } = facts;
  // Of the machines to be deleted, only control planes need SSH access.
  if (isDeleted(plan, machine) && !(isUp(machine) && machine.record.role === 'control-plane'))
    return undefined;
  const result = results.get(machine);
  if (result === 'refused') return 'proxmox';
  // The user's own key is enough, unless the spec's keys change, which may remove that key.
  if (result === 'user-key') return hasStep(plan, 'update-ssh-keys', machine) ? 'ssh' : undefined;
  if (result === 'own-key' || result === 'recorded') return undefined;
  if (result === 'not-up' && !hasStep(plan, 'start', machine)) return undefined;

  // SSH could not be tested here, so decide from the other machines and this machine's record.
  const seen = [...results.values()];
  if (seen.includes('refused')) return 'proxmox';
  if (seen.includes('user-key') || result === 'no-answer') return undefined;
  return !ownKey || machine.record.sshKeys?.installed ? 'proxmox' : undefined;
}

async function chooseInstalls(
  session: Session,
  facts: KeyFacts,
  { permissions }: ClusterState,
  activity: Activity,
): Promise<{ installs: Installs; shut: ShutMachine[] }> {
  const { plan, machines, results } = facts;
  const choices = await Promise.all(
    machines.map(async (machine) => {
      const route = routeFor(machine, facts);
      const obstacle =
        route === 'proxmox'
          ? await findObstacle(session, machine, permissions, activity)
          : undefined;
      return { machine, route, obstacle };
    }),
  );
  const installs: Installs = new Map();
  const shut: ShutMachine[] = [];
  for (const { machine, route, obstacle } of choices) {
    if (route && !obstacle) installs.set(machine, route);
    if (obstacle && results.get(machine) === 'refused' && !isDeleted(plan, machine))
      shut.push({ machine, obstacle, isNeeded: isNeeded(plan, machine) });
  }
  // A takeover that can log in to no machine has failed, whatever else the plan does.
  const isShutOut = shut.length > 0 && machines.filter(isUp).length === shut.length;
  return { installs, shut: shut.map((one) => ({ ...one, isNeeded: one.isNeeded || isShutOut })) };
}

function installWork([machine, route]: [ObservedMachine, KeyRoute], { results }: KeyFacts): Work {
  const throughProxmox = machine.ref.type === 'qemu' ? 'the guest agent' : 'its host';
  const way = route === 'ssh' ? 'over SSH' : `through ${throughProxmox}`;
  const isKnown = route === 'ssh' || results.get(machine) === 'refused';
  const words = `install this computer's SSH key ${way}${isKnown ? '' : ', if it is missing'}`;
  return { changes: [changeOn(machine, words)], steps: [installKeyStep(machine, route)] };
}

/** For the machines that were stopped or unreachable when a key was revoked. */
function removalWork(facts: KeyFacts, installs: Installs): Work & { problems: Problem[] } {
  const { plan, machines, results, revoked } = facts;
  const behind = machines.filter(
    (machine) => mayHaveRevokedKey(machine.record, revoked) && !isDeleted(plan, machine),
  );
  const letsIn = (machine: ObservedMachine): boolean =>
    ['own-key', 'user-key'].includes(results.get(machine) ?? '') ||
    hasStep(plan, 'boot', machine) ||
    (installs.has(machine) && results.get(machine) !== 'no-answer');
  const reached = behind.filter(letsIn);
  return {
    changes: reached.map((machine) => changeOn(machine, 'remove any revoked SSH key')),
    steps: reached.map((machine) => removeKeysStep(machine, 'ssh', revoked)),
    problems: behind
      .filter((machine) => !letsIn(machine))
      .map(
        ({ record }) => `${record.name} may still have a revoked SSH key, and cannot be reached.`,
      )
      .map((message) =>
        warning(['ssh'], `${message} Revoke the key again, or replace the machine.`),
      ),
  };
}

/** Prefers control planes, so that a worker cannot pass a key on to a control plane. */
function sourcesOf({ plan, machines }: KeyFacts): ObservedMachine[] {
  const joined = machines.filter(({ record }) => record.stage !== 'created');
  const controlPlanes = joined.filter(({ record }) => record.role === 'control-plane');
  const candidates = controlPlanes.length > 0 ? controlPlanes : joined;
  if (candidates.some(isUp)) return candidates.filter(isUp);
  return candidates.filter((one) => hasStep(plan, 'start', one) && !isDeleted(plan, one));
}

async function checkFirstPlan(
  session: Session,
  { spec, distribution, plan, observed }: KeyPlanInputs,
  { signal }: Activity,
): Promise<Problem[]> {
  const vmids = plan.machines
    .filter(({ type, role }) => type === 'vm' && runsKubernetes(role) && !distribution.secrets)
    .map(({ vmid }) => vmid);
  const asked = { vmids, permissions: observed.permissions, pool: spec.proxmox.pool };
  const privilege = await missingAgentPrivilege(session, asked, signal);
  return privilege ? [warnOfNoTakeover(spec, privilege)] : [];
}

interface KeyPlanInputs {
  spec: ClusterSpec;
  distribution: Distribution;
  plan: Plan;
  observed: ClusterState;
}

/** Every key change is written to the machine's record, so the record must be writable. */
function checkRecordsWritable({ spec, observed }: KeyPlanInputs, changed: Set<string>): Problem[] {
  const machines = observed.machines.filter(({ record }) => changed.has(record.name));
  const needed = machines.flatMap(({ ref }) =>
    onGuest(ref.vmid, spec.proxmox.pool, ['VM.Config.Options']),
  );
  return [...checkPrivileges(needed, observed.permissions), ...machines.flatMap(checkUnlocked)];
}

function withKeyWork(
  inputs: KeyPlanInputs,
  facts: KeyFacts,
  installs: Installs,
  problems: Problem[],
): Plan {
  const { plan, revoked } = facts;
  const sources = sourcesOf(facts);
  const hasNewMachines = plan.steps.some(({ key }) => key.kind === 'copy-keys');
  const removal = removalWork(facts, installs);
  const work = combine([
    ...[...installs].map((install) => installWork(install, facts)),
    hasNewMachines ? { changes: [], steps: [readKeysStep(sources, revoked)] } : NO_WORK,
    removal,
  ]);
  const namesOfLate = (some: ObservedMachine[]): string[] =>
    some.filter((one) => !isUp(one)).map(({ record }) => record.name);
  const order = {
    installedLate: namesOfLate([...installs.keys()]),
    startedSources: namesOfLate(sources),
  };
  const changed = new Set(work.changes.map(({ target }) => target));
  return {
    ...plan,
    problems: withoutRepeats([
      ...plan.problems,
      ...problems,
      ...removal.problems,
      ...checkRecordsWritable(inputs, changed),
    ]),
    changes: [...work.changes, ...plan.changes],
    steps: orderKeySteps([...work.steps, ...plan.steps], order),
    machines: plan.machines.map((machine) =>
      machine.action === 'keep' && changed.has(machine.name)
        ? { ...machine, action: 'update' }
        : machine,
    ),
  };
}

/** Tests SSH access, but changes nothing. */
export async function planKeys(
  session: Session,
  inputs: KeyPlanInputs,
  activity: Activity,
): Promise<Plan> {
  const { spec, plan, observed } = inputs;
  if (hasErrors(plan.problems)) return plan;
  if (observed.machines.length === 0)
    return {
      ...plan,
      problems: [...plan.problems, ...(await checkFirstPlan(session, inputs, activity))],
    };

  const { home } = session.settings;
  const machines = observed.machines.filter(({ record }) => hasManagedKeys(record));
  const needed = machines.filter((machine) => isNeeded(plan, machine));
  const logins = await observeLogins(session, machines, needed, activity);
  const facts = { ...logins, plan, machines, revoked: revocationsOf(machines) };
  const { installs, shut } = await chooseInstalls(session, facts, observed, activity);

  // `checkLogins` distinguishes a host key mismatch from an unreachable machine.
  const silent = needed.filter((machine) => logins.results.get(machine) === 'no-answer');
  const problems = [
    ...checkSpecKeys(spec, facts.revoked),
    ...(await checkLogins(
      session,
      silent.map(({ record }) => record),
      activity,
    )),
  ];
  const spreadsKey =
    installs.size + shut.length > 0 || plan.machines.some(({ action }) => action === 'create');
  const fingerprint = logins.ownKey?.fingerprint;
  if (spreadsKey && fingerprint && isRevoked(facts.revoked, fingerprint))
    problems.push(refuseRevokedOwnKey(home, fingerprint));
  else problems.push(...checkWaysIn(spec, home, shut));
  return withKeyWork(inputs, facts, installs, problems);
}
