import { defineConfig } from 'vitest/config';

const NEED_FRESH_MODULES = [
  'test/fast/extension/guestCommands.test.ts',
  'test/fast/extension/panelRequests.test.ts',
  'test/fast/simulator/guests/talos.test.ts',
];

// A worker's memory grows with each simulator that it starts, and the full sweep starts thousands.
// Isolated files also run first, so that no long one is left to run by itself at the end.
const LONG_SWEEPS = [
  'test/fast/engine/{sweep,faults,takeover,hostMaintenance}.test.ts',
  'test/fast/engine/dayTwo/{firstBootSettings,lostHost,patch,rollout,talosConfig}.test.ts',
  'test/fast/engine/restore/kills/*.test.ts',
];
const ISOLATED = [
  ...NEED_FRESH_MODULES,
  ...(process.env.SLIPWAY_SWEEP === 'all' ? LONG_SWEEPS : []),
];

export default defineConfig({
  test: {
    reporters: ['default', './test/support/skipNotice.ts'],
    setupFiles: ['test/support/loopbackOnly.ts', 'test/support/keyExchange.ts'],
    // Its ES modules import each other without file extensions, which Node.js cannot follow.
    alias: { 'yaml-language-server/lib/esm': 'yaml-language-server/out/server/src' },
    tags: [
      { name: 'e2e', description: 'Run by `npm run test:e2e` and by CI, but not by `npm test`.' },
      { name: 'slow', description: 'Run by `npm run test:slow`, but not by CI.' },
    ],
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 60_000,
    restoreMocks: true,
    unstubEnvs: true,
    projects: [
      {
        extends: true,
        // Loading and warming up the engine and the simulator takes longer than most files' tests.
        test: {
          name: 'shared',
          include: ['test/fast/**/*.test.ts'],
          exclude: ISOLATED,
          isolate: false,
        },
      },
      { extends: true, test: { name: 'alone', include: ISOLATED } },
    ],
  },
});
