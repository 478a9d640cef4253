import { isDeepStrictEqual } from 'node:util';
import { listInWords } from '../../support/format';
import { IDENTITY_KEYS, IDENTITY_WORDS } from '../assign';
import { roleOfPool } from '../defaults';
import { generatedName, hasIdentity } from '../match';
import type { Problem, SpecPath } from '../model';
import { allSubnets } from '../networks';
import { isSingle, sizeOf, type WrittenPool } from '../pools';
import { error, formatPath, warning } from '../problems';
import { MAX_MACHINE_NAME } from '../schema/names';
import { clashes, entriesOf, type CheckContext } from './context';

const FORMS = ['count', 'hosts', 'machines'] as const;

export function* checkPools(context: CheckContext): Generator<Problem> {
  const { file, pools, failures } = context;
  if (!file.controlPlane && !file.join && !failures.touch(['controlPlane'], ['join'])) {
    const message =
      'controlPlane is required. For a single control-plane node, add it with "count: 1" below it.';
    yield error(['controlPlane'], message);
  }
  const isEmpty = pools.every((pool) => sizeOf(pool) === 0 && formsOf(pool).length > 0);
  if (file.join && isEmpty && !failures.touch(['controlPlane'], ['workers'])) {
    yield error(['join'], 'join has no machines to add. Add a pool under workers.');
  }
  for (const pool of pools) {
    yield* checkName(pool, context);
    if (!failures.touch(...FORMS.map((form) => [...pool.path, form]))) {
      yield* checkSize(pool, context);
    }
  }
}

function formsOf({ written }: WrittenPool): string[] {
  const forms = FORMS.filter((form) => written[form] !== undefined);
  // With `count`, `hosts` only restricts where the machines are placed.
  return forms.join() === 'count,hosts' ? ['count'] : forms;
}

/** The key that says how many machines the pool has. */
export function sizePath(pool: WrittenPool): SpecPath {
  return [...pool.path, ...formsOf(pool).slice(-1)];
}

function* checkName(pool: WrittenPool, { spec, failures }: CheckContext): Generator<Problem> {
  const name = formatPath(pool.path);
  if (roleOfPool(pool.name) !== pool.role) {
    const message = `${name}: the name "${pool.name}" is reserved for the ${roleOfPool(pool.name)} machines. Rename this pool.`;
    yield error(pool.path, message);
  }
  const longest = generatedName(spec.name, pool.name, sizeOf(pool));
  const allNamed = pool.written.machines?.every((machine) => machine?.name) ?? pool.written.name;
  if (longest.length > MAX_MACHINE_NAME && !allNamed && !failures.touch(pool.path)) {
    const message = `${name} would have machine names longer than ${MAX_MACHINE_NAME} characters. Shorten the name of the cluster or the pool.`;
    yield error(pool.path, message);
  }
}

function* checkSize(pool: WrittenPool, { file }: CheckContext): Generator<Problem> {
  const name = formatPath(pool.path);
  const forms = formsOf(pool);
  const size = sizeOf(pool);
  const mayBeEmpty = pool.role === 'worker' || (pool.role === 'control-plane' && file.join);
  if (forms.length > 1) {
    const message = `${name} has ${listInWords(forms)}. Keep only one of them.`;
    for (const form of forms) yield error([...pool.path, form], message);
  } else if (size > 0 && pool.written.hosts?.length === 0) {
    yield error([...pool.path, 'hosts'], `${name}.hosts is empty. List a host, or remove the key.`);
  } else if (isSingle(pool.role)) {
    if (size !== 1)
      yield error(sizePath(pool), `${name} must be exactly one machine, not ${size}.`);
  } else if (forms.length === 0) {
    yield error(pool.path, `${name} needs one of count, hosts or machines, such as "count: 1".`);
  } else if (size === 0 && !mayBeEmpty) {
    yield error(sizePath(pool), `${name} needs at least one machine.`);
  }
}

interface Claim {
  path: SpecPath;
  value: string | number | undefined;
}

export function* checkDuplicates({ spec }: CheckContext): Generator<Problem> {
  const { api, proxmox } = spec;
  const otherClaims: Record<string, Claim[]> = {
    address: [
      ...allSubnets(spec).map(({ path, gateway }) => ({
        path: [...path, 'gateway'],
        value: gateway,
      })),
      { path: ['api', 'address'], value: api.external ? undefined : api.address },
    ],
  };
  for (const key of IDENTITY_KEYS) {
    const claims = entriesOf(spec).map((entry) => ({
      path: [...entry.path, key],
      value: entry[key],
    }));
    const all: Claim[] = [...(otherClaims[key] ?? []), ...claims];
    for (const [{ path, value }, other] of clashes(all, (claim) => claim.value)) {
      const message = `${formatPath(path)} is a duplicate: the ${IDENTITY_WORDS[key]} ${value} is also used by ${formatPath(other.path)}. Change one of them.`;
      yield error(path, message);
    }
  }
  for (const entry of entriesOf(spec).filter(({ vmid }) => vmid === proxmox.volumeVmid)) {
    const path = [...entry.path, 'vmid'];
    const message = `${formatPath(path)} is ${entry.vmid}, the VMID that owns the volumes. Deleting the machine would delete them. Change this VMID, or proxmox.volumeVmid.`;
    yield error(path, message);
  }
}

/** Warns about entries that differ in their settings, but can only be matched by position. */
export function* checkLookalikes({ spec, failures }: CheckContext): Generator<Problem> {
  for (const pool of spec.pools) {
    if (failures.touch(pool.path)) continue;
    const unnamed = pool.entries.filter(({ name, path }) => !name && path.at(-2) === 'machines');
    for (const [entry, other] of clashes(unnamed, ({ host }) => host ?? '')) {
      const isSame = !hasIdentity(other) && isDeepStrictEqual(entry.settings, other.settings);
      if (hasIdentity(entry) || isSame) continue;
      const message = `Slipway cannot distinguish the machine of ${formatPath(entry.path)} from that of ${formatPath(other.path)}, so they could swap when the list changes. Give this entry a name.`;
      yield warning(entry.path, message);
    }
  }
}
