// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { saveBackup } from '../../../src/engine/backup/save';
import { apply } from '../../../src/operations/apply';
import { destroy } from '../../../src/operations/destroy';
import { mergeClusterKubeconfig } from '../../../src/operations/kubeconfig/cluster';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { SWEEP_TIMEOUT, sweepKills } from '../../support/sweep';
import { CP, joinedCluster, OLD_CP, OLD_WORKER, WORKER } from '../../support/takeover';
import { messagesOf } from '../../support/world';

const API = { address: '192.0.2.149' };
const containing = (words) => expect.stringContaining(words);

async function expectWhollyOurs(world, spec, nodes) {
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [], notes: [] });
  const status = await world.status(spec);
  expect(status).toMatchObject({ state: 'ready', foreignNodes: undefined });
  expect(await world.nodeNames(spec)).toEqual(nodes);
  for (const name of nodes) {
    expect(world.record(name).cluster.joins).toBeUndefined();
    expect(world.record(name).takingOver).toBeUndefined();
  }
}

describe.each(['k3s', 'kubeadm'])('%s', (distribution) => {
  it(
    'is joined, managed beside its old nodes, and taken over once they are gone',
    { tags: ['slow'] },
    async () => {
      const { world, own, joined, retire, etcdMembers } = await joinedCluster(distribution);
      const planned = await world.plan(joined());
      expect(planned).toMatchObject({ problems: [], changes: [], notes: [containing(OLD_CP)] });
      const foreignNodes = [
        { name: OLD_CP, role: 'control-plane', node: 'Ready', isEtcdMember: true },
        { name: OLD_WORKER, role: 'worker', node: 'Ready', isEtcdMember: false },
      ];
      expect(planned.foreignNodes).toMatchObject(foreignNodes);
      expect(await world.status(joined())).toMatchObject({ state: 'ready', foreignNodes });
      await world.withSession(async (session) => {
        const request = { spec: joined(), specFolder: world.folder };
        expect((await saveBackup(session, request, quietActivity())).file).toContain('new');
        const merged = await mergeClusterKubeconfig(
          session,
          identityOf(own()),
          {},
          quietActivity(),
        );
        expect(merged.server).toBe('https://192.0.2.150:6443');
      });

      // The token is gone, and no longer needed.
      await world.apply(joined({ workers: { general: { count: 2 } } }));
      const shrinking = await world.plan(joined());
      expect(shrinking.changes).toMatchObject([{ target: 'new-general-2', drain: 'yes' }]);
      await world.run(shrinking);
      expect(await world.nodeNames(own())).toEqual([CP, WORKER, OLD_CP, OLD_WORKER]);

      expect(messagesOf(await world.plan(own()))).toEqual([containing(`${OLD_CP} (control plane`)]);
      await retire(OLD_WORKER, OLD_CP);
      await world.apply(own({ api: API }));
      await expectWhollyOurs(world, own({ api: API }), [CP, WORKER]);
      expect(messagesOf(await world.plan(joined()))).toContainEqual(containing('without `server`'));

      await world.apply(own({ api: API, controlPlane: { count: 3 } }));
      expect(etcdMembers(CP)).toEqual([CP, 'new-cp-2', 'new-cp-3']);
    },
  );

  it(
    'keeps its quorum and its own nodes when the joined machines are destroyed',
    { tags: distribution === 'k3s' ? [] : ['slow'] },
    async () => {
      const { world, old, joined, etcdMembers } = await joinedCluster(distribution);
      const larger = joined({ controlPlane: { count: 1, memory: '6GiB' } });
      expect(messagesOf(await world.plan(larger))).toEqual([containing('1 of 2 members')]);
      await world.destroy(joined());
      expect(etcdMembers(OLD_CP)).toEqual([OLD_CP]);
      expect(await world.nodeNames(old)).toEqual([OLD_CP, OLD_WORKER]);
      expect((await world.status(old)).state).toBe('ready');
    },
  );

  const slowly = { tags: ['slow'], timeout: SWEEP_TIMEOUT };
  it('finishes a takeover that was killed', slowly, () =>
    sweepKills({
      operation: apply,
      async prepare() {
        const { world, own, retire } = await joinedCluster(distribution);
        await retire(OLD_WORKER, OLD_CP);
        return { world, spec: own({ api: API }) };
      },
      expectDone: ({ world, spec }) => expectWhollyOurs(world, spec, [CP, WORKER]),
    }),
  );

  it('finishes leaving after a destroy that was killed', slowly, () =>
    sweepKills({
      operation: destroy,
      async prepare() {
        const site = await joinedCluster(distribution);
        return { ...site, spec: site.joined() };
      },
      async expectDone({ world, old, etcdMembers }) {
        expect(etcdMembers(OLD_CP)).toEqual([OLD_CP]);
        expect(await world.nodeNames(old)).toEqual([OLD_CP, OLD_WORKER]);
        expect([world.guest(CP), world.guest(WORKER)]).toEqual([undefined, undefined]);
      },
    }),
  );
});
