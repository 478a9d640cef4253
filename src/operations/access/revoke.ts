/** Removes one SSH key from a cluster's machines, and prevents it from being reinstalled. */
import { keysInSpec } from '../../engine/checks/keys';
import { checkSameCluster } from '../../engine/checks/sameCluster';
import { checkIdentities } from '../../engine/checks/visibility';
import { guestLabel, plannedMachine } from '../../engine/model/machines';
import { refusedPlan, type Change, type Plan } from '../../engine/model/plan';
import { checkPrivileges, onGuest } from '../../engine/model/privileges';
import { discoverCluster } from '../../engine/observe/clusterAccess';
import type { ClusterState } from '../../engine/observe/clusterState';
import { missingAgentPrivilege } from '../../engine/observe/logins';
import { finishPlan } from '../../engine/planner/finish';
import { error, hasErrors, warning, withoutRepeats } from '../../engine/problems';
import { scheduleRevocation } from '../../engine/schedule/keys';
import { recordRevocationStep, removeKeysStep } from '../../engine/steps/keys';
import { readOwnKey } from '../../machines/access/home';
import type { Session } from '../../machines/access/session';
import { keepsWayIn, type AuthorizedKey } from '../../machines/authorizedKeys';
import {
  isRevoked,
  listsKey,
  mayHaveRevokedKey,
  revocationsOf,
  withRevocation,
  type Revocations,
} from '../../machines/keyRecord';
import { getPermissions } from '../../proxmox/permissions';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import type { Operation, Outcome } from '../operation';
import { readMachineKeys, unmanagedNodes, type MachineKeys } from './keys';

const FINGERPRINT = /^SHA256:[A-Za-z0-9+/]{43}$/;

const LIMITS = `Revoking a key does not affect:
  The Proxmox token or password on that computer. The computer can use those credentials to install a new key, so replace them in Proxmox.
  That computer's SSH access to the Proxmox hosts, if it has any.
  Any kubeconfig that the computer has fetched. Kubernetes cannot revoke its administrator certificate, which works until it expires.
  Anything that was read or changed with the key, such as join tokens and backups, and any SSH sessions that are still open.`;

interface Revocation {
  spec: ClusterSpec;
  fingerprint: string;
  state: ClusterState;
  readings: MachineKeys[];
  /** Includes the key that is being revoked. */
  revoked: Revocations;
}

function holdsRevoked({ keys = [] }: MachineKeys, revoked: Revocations): boolean {
  return keys.some(({ fingerprint }) => isRevoked(revoked, fingerprint));
}

/** A mistyped fingerprint must not be reported as revoked. */
function checkKnown({ spec, fingerprint, state, readings }: Revocation): Problem[] {
  if (readings.length === 0) {
    const absent = `${spec.name} has no machines that Slipway can reach.`;
    return [error(['name'], unmanagedNodes(state.machines)?.reason ?? absent)];
  }
  const isKnown =
    isRevoked(revocationsOf(state.machines), fingerprint) ||
    readings.some(
      ({ machine, keys = [] }) =>
        listsKey(machine.record, fingerprint) ||
        keys.some((key) => key.fingerprint === fingerprint),
    );
  if (isKnown) return [];
  const unread = readings.flatMap(({ machine, fault }) =>
    fault ? ` ${machine.record.name} could not be read. ${fault}` : [],
  );
  const message = `The key ${fingerprint} was not found on any machine of ${spec.name}. \`slipway access list\` shows the installed keys.${unread.join('')}`;
  return [error(['ssh'], message)];
}

function checkLastWayIn({ fingerprint, readings, revoked }: Revocation): Problem[] {
  const goes = (key: AuthorizedKey): boolean => isRevoked(revoked, key.fingerprint);
  const names = readings
    .filter(({ keys = [] }) => keys.some(goes) && !keepsWayIn(keys, goes))
    .map(({ machine }) => machine.record.name);
  if (names.length === 0) return [];
  const message = `${fingerprint} is the last key that gives access to ${listInWords(names)}. First apply the spec from another computer, or add a key to \`ssh.authorizedKeys\` and apply.`;
  return [error(['ssh'], message)];
}

function checkOutOfSpec({ spec, fingerprint, state, readings }: Revocation): Problem[] {
  const unmanaged = unmanagedNodes(state.machines);
  const isFromSpec = readings.some(({ keys = [] }) =>
    keys.some((key) => key.fingerprint === fingerprint && key.source === 'spec'),
  );
  // The spec of such a cluster must keep the keys that the cluster was installed with.
  if (unmanaged?.haveKeys && isFromSpec)
    return [
      error(['ssh'], `A key from \`ssh.authorizedKeys\` cannot be revoked. ${unmanaged.reason}`),
    ];
  const message = `The spec still lists the key ${fingerprint}, so an apply would reinstall it. Remove the key from the spec, then revoke it.`;
  return keysInSpec(spec)
    .filter((key) => key.fingerprint === fingerprint)
    .map(({ path }) => error(path, message));
}

/** One message for each machine that may still have the key afterwards. */
function skippedBy({ state, readings, revoked }: Revocation): string[] {
  const unread = readings
    .filter(({ machine, fault }) => fault && mayHaveRevokedKey(machine.record, revoked))
    .map(
      ({ machine, fault }) =>
        `${machine.record.name} may still have the key until an apply can reach the machine. ${fault}`,
    );
  const unverified = state.unverified.map(
    ({ guest, reason }) =>
      `Guest ${guest.vmid} on ${guest.host} may still have the key, because ${reason}. Apply the spec when the guest is available again.`,
  );
  const unmanaged = unmanagedNodes(state.machines);
  return [...unread, ...unverified, ...(unmanaged?.haveKeys ? [unmanaged.reason] : [])];
}

function changeOn(reading: MachineKeys, { fingerprint, revoked }: Revocation): Change {
  const { record, ref } = reading.machine;
  const words = holdsRevoked(reading, revoked)
    ? `remove the SSH key ${fingerprint}`
    : 'record that the key is revoked';
  const summary = `${guestLabel(record)} on ${ref.host}: ${words}`;
  return { action: 'update', target: record.name, summary, effect: 'live' };
}

/** If a machine's keys cannot be read, only its record is changed. */
function isDue(reading: MachineKeys, { fingerprint, revoked }: Revocation): boolean {
  const { machine, keys } = reading;
  if (machine.config.lock) return false;
  if (!keys) return !isRevoked(revocationsOf([machine]), fingerprint);
  return holdsRevoked(reading, revoked) || mayHaveRevokedKey(machine.record, revoked);
}

async function checkRights(
  session: Session,
  { spec, state: { permissions } }: Revocation,
  due: MachineKeys[],
  { signal }: Activity,
): Promise<Problem[]> {
  const vmids = due
    .filter((one) => one.keys && one.route === 'proxmox' && one.machine.ref.type === 'qemu')
    .map(({ machine }) => machine.ref.vmid);
  const forAgent = await missingAgentPrivilege(session, { vmids, permissions }, signal);
  const needed = due.flatMap(({ machine: { ref } }) => {
    const more = forAgent && vmids.includes(ref.vmid) ? [forAgent] : [];
    return onGuest(ref.vmid, spec.proxmox.pool, ['VM.Config.Options', ...more]);
  });
  return checkPrivileges(needed, permissions);
}

/** A guest that is locked, as during a backup, must not block the revocation on the others. */
function unlessLocked(reading: MachineKeys): MachineKeys {
  const { machine } = reading;
  const { lock } = machine.config;
  return lock ? { machine, fault: `It is locked by Proxmox (${lock}).` } : reading;
}

async function observeRevocation(
  session: Session,
  spec: ClusterSpec,
  fingerprint: string,
  activity: Activity,
): Promise<Revocation> {
  const discovery = await discoverCluster(session, identityOf(spec), activity.signal);
  await discovery.readAll();
  const { machines, unverified, resources } = discovery;
  const permissions = await getPermissions(session.client, activity.signal);
  return {
    spec,
    fingerprint,
    state: { machines, unverified, resources, permissions, strayIsos: [] },
    readings: (await readMachineKeys(session, machines, activity)).map(unlessLocked),
    revoked: withRevocation(revocationsOf(machines), fingerprint, new Date()),
  };
}

async function planRevocation(
  session: Session,
  spec: ClusterSpec,
  fingerprint: string,
  activity: Activity,
): Promise<Plan> {
  if (!FINGERPRINT.test(fingerprint)) {
    const message = `${JSON.stringify(fingerprint)} is not an SSH key fingerprint. Enter the complete fingerprint, including "SHA256:", as \`slipway access list\` shows it.`;
    return refusedPlan(spec.name, [error(['ssh'], message)]);
  }
  const revocation = await observeRevocation(session, spec, fingerprint, activity);
  const { state, readings, revoked } = revocation;
  const due = readings.filter((reading) => isDue(reading, revocation));
  const skipped = skippedBy(revocation);
  const problems = withoutRepeats([
    // An unreachable guest must not block the revocation on the others.
    ...checkIdentities({ ...state, unverified: [] }, spec.proxmox.pool),
    ...checkSameCluster(spec, state.machines, 'change'),
    ...checkKnown(revocation),
    ...checkOutOfSpec(revocation),
    ...checkLastWayIn(revocation),
    ...(await checkRights(session, revocation, due, activity)),
  ]);
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const warnings = [...skipped];
  if ((await readOwnKey(session.settings.home))?.fingerprint === fingerprint)
    warnings.push(
      "You are revoking this computer's own key. This computer will no longer be able to log in with it.",
    );
  const plan: Plan = {
    cluster: spec.name,
    problems: [...problems, ...warnings.map((message) => warning(['ssh'], message))],
    notes: [LIMITS],
    skipped,
    changes: due.map((reading) => changeOn(reading, revocation)),
    steps: scheduleRevocation(
      due.map(({ machine }) => recordRevocationStep(machine, revoked)),
      due.flatMap((one) => (one.keys ? removeKeysStep(one.machine, one.route, revoked) : [])),
    ),
    machines: state.machines.map((machine) => {
      const isChanged = due.some((reading) => reading.machine === machine);
      return plannedMachine(machine.record, machine.ref.host, isChanged ? 'update' : 'keep');
    }),
  };
  return finishPlan(session, plan, { spec, state }, activity);
}

function outcomeOf(fingerprint: string, { cluster, skipped = [] }: Plan): Outcome {
  if (skipped.length === 0) {
    const report = [`No machine of ${cluster} has the key ${fingerprint} any more.`];
    return { isSuccess: true, report, heading: { title: `The key is revoked from ${cluster}` } };
  }
  const title = `The key is only partly revoked from ${cluster}`;
  const heading = { title, detail: skipped.join(' '), isWarning: true };
  return { isSuccess: false, report: [`${title}.`, ...skipped], heading };
}

export function revoke(fingerprint: string): Operation {
  return {
    wording: {
      verb: 'Revoke',
      doing: 'Revoking a key from',
      planTitle: (cluster) => `Revoke a key from ${cluster}?`,
      finished: (label, { skipped = [] }) =>
        `The key is ${skipped.length > 0 ? 'only partly ' : ''}revoked from ${label}.`,
    },
    plan: ({ session, spec }, activity) => planRevocation(session, spec, fingerprint, activity),
    outcome: (plan) => outcomeOf(fingerprint, plan),
  };
}
