import { expect, it } from 'vitest';
import { refusedPlan } from '../../../src/engine/model/plan';
import { confirmationOf } from '../../../src/operations/confirmation';
import { restore } from '../../../src/operations/restore';

const restores = { name: 'backup.tar.gz', takenAt: '2026-01-01T00:00:00Z' };
const machines = [{ name: 'homelab-cp-1', action: 'delete' }];

it.each([
  ['a restore', { restores }, true],
  ['an adoption', { adopts: 'ct' }, true],
  ['a deletion', { machines }, false],
  ['a restore that deletes a machine', { restores, machines }, false],
  ['a restore that gives up a host', { restores, lostHosts: ['pve3'] }, false],
  ['a restore that deletes data', { restores, dataLoss: [{ machine: 'a', summary: 'b' }] }, false],
])('knows whether %s can be undone', (_, parts, isReversible) => {
  const plan = { ...refusedPlan('homelab', []), ...parts };
  expect(confirmationOf(restore({ source: 'latest' }), plan)).toMatchObject({ isReversible });
});
