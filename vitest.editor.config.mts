import { defineConfig } from 'vitest/config';

// test/editor/run.ts starts this inside a loopback-only network namespace.
export default defineConfig({
  test: {
    include: ['test/editor/**/*.test.ts'],
    // All files share one worker, and so one window.
    isolate: false,
    fileParallelism: false,
    reporters: 'verbose',
    // Each wait in a test has a shorter deadline of its own.
    testTimeout: 300_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 100 } },
  },
});
