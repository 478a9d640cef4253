/** One browser, one simulator and one window serve all the tests. */
import { chromium, type Browser } from 'playwright-core';
import { test as base } from 'vitest';
import { startSimulator, type Simulator } from '../../../src/simulator/simulator';
import { startCodeServer, type CodeServerOptions } from './codeServer';
import { removeConnections } from './steps';
import { CHROMIUM } from './tools';
import { Workbench } from './workbench';

interface Fixtures {
  browser: Browser;
  /** Plays the role of the user's own Proxmox. */
  proxmox: Simulator;
  /** Empty until a test needs the window, and emptied again after a failure. */
  sharedWindow: { code?: Workbench };
  /** The shared window, left clean and with no connection. A failed test saves a screenshot. */
  code: Workbench;
  /** Opens another window, with its own user, until the test ends. */
  openWindow: (options: CodeServerOptions, queryFor?: (url: URL) => object) => Promise<Workbench>;
}

const shared = { scope: 'worker' } as const;

async function openSharedWindow(browser: Browser, proxmox: Simulator): Promise<Workbench> {
  const { SLIPWAY_GUEST_PROXY, SLIPWAY_MIRROR } = proxmox.env;
  const server = await startCodeServer({ env: { SLIPWAY_GUEST_PROXY, SLIPWAY_MIRROR } });
  return Workbench.open(browser, server);
}

export const test = base.extend<Fixtures>({
  browser: [
    // eslint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const args = ['--disable-gpu', '--disable-quic'];
      const browser = await chromium.launch({ executablePath: CHROMIUM, args });
      await use(browser);
      await browser.close();
    },
    shared,
  ],
  proxmox: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      // VS Code patches HTTPS except for 127.0.0.1, where a lost certificate pin would not show.
      const simulator = await startSimulator({ listenAddress: '127.0.0.2', timeScale: 0.01 });
      await use(simulator);
      await simulator.close();
    },
    shared,
  ],
  sharedWindow: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const window: Fixtures['sharedWindow'] = {};
      await use(window);
      window.code?.server.stop();
    },
    shared,
  ],
  async code({ browser, proxmox, sharedWindow, task }, use) {
    const code = sharedWindow.code ?? (await openSharedWindow(browser, proxmox));
    sharedWindow.code = undefined;
    await use(code);
    try {
      if (task.result?.state === 'fail') return await code.screenshot(`failed ${task.name}`);
      await code.tidy();
      await removeConnections(code);
      sharedWindow.code = code;
    } finally {
      // The state that a failed test leaves behind would make every later test fail too.
      if (!sharedWindow.code) await code.page.close().finally(() => code.server.stop());
    }
  },
  async openWindow({ browser, onTestFinished, task }, use) {
    await use(async (options, queryFor) => {
      const server = await startCodeServer(options);
      onTestFinished(() => server.stop());
      const code = await Workbench.open(browser, server, queryFor?.(new URL(server.url)));
      onTestFinished(async () => {
        if (task.result?.state === 'fail') await code.screenshot(`failed ${task.name}`);
        await code.page.close();
      });
      return code;
    });
  },
});
