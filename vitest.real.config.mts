import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;
const VM_TESTS = ['test/real/vm.test.ts', 'test/real/uefi.test.ts', 'test/real/ignition.test.ts'];
const KINE_TEST = 'test/real/kine.test.ts';
const MAINTENANCE_TESTS = [
  'test/real/maintenance.test.ts',
  'test/real/certificates.test.ts',
  'test/real/networks.test.ts',
  'test/real/dualStack.test.ts',
  'test/real/takeover.test.ts',
  'test/real/adoption.test.ts',
];
const BACKUP_TESTS = [
  'test/real/schedule*.test.ts',
  'test/real/restore*.test.ts',
  'test/real/volumes.test.ts',
];
const GITOPS_TESTS = [
  'test/real/addons.test.ts',
  'test/real/disconnected.test.ts',
  'test/real/movingOver.test.ts',
  'test/real/secrets.test.ts',
];
// The `containers` project has these too, and CI runs them without their slow steps.
const DAY_TWO_TESTS = ['test/real/haproxy.test.ts', 'test/real/kubeadm.test.ts'];
const UPGRADE_TEST = 'test/real/upgrade.test.ts';

// test/real/run.ts starts this inside the lab's sandbox.
export default defineConfig({
  test: {
    // The files share one network and its addresses.
    fileParallelism: false,
    reporters: 'verbose',
    tags: [{ name: 'slow', description: 'Run by `npm run test:day-two`, and not by CI.' }],
    hookTimeout: 2 * MINUTE,
    projects: [
      {
        extends: true,
        test: {
          name: 'containers',
          include: ['test/real/**/*.test.ts'],
          exclude: [
            ...VM_TESTS,
            ...MAINTENANCE_TESTS,
            ...BACKUP_TESTS,
            ...GITOPS_TESTS,
            KINE_TEST,
            UPGRADE_TEST,
          ],
          testTimeout: 15 * MINUTE,
        },
      },
      {
        extends: true,
        test: { name: 'upgrade', include: [UPGRADE_TEST], testTimeout: 20 * MINUTE },
      },
      {
        extends: true,
        test: { name: 'maintenance', include: MAINTENANCE_TESTS, testTimeout: 20 * MINUTE },
      },
      {
        extends: true,
        test: { name: 'day-two', include: DAY_TWO_TESTS, testTimeout: 15 * MINUTE },
      },
      { extends: true, test: { name: 'backup', include: BACKUP_TESTS, testTimeout: 20 * MINUTE } },
      { extends: true, test: { name: 'gitops', include: GITOPS_TESTS, testTimeout: 20 * MINUTE } },
      { extends: true, test: { name: 'kine', include: [KINE_TEST], testTimeout: 15 * MINUTE } },
      { extends: true, test: { name: 'vm', include: VM_TESTS, testTimeout: 20 * MINUTE } },
    ],
  },
});
