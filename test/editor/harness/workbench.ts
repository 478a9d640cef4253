import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { expect } from 'vitest';
import type { CodeServer } from './codeServer';
import { Editor, Notifications, QuickInput, Terminal, Tree } from './parts';

const SCREENSHOTS = join('test-results', 'editor');
/** Loading the window is by far the slowest thing on a busy computer. */
const LOAD_TIMEOUT_MS = 120_000;
const THEMES = {
  light: { name: 'Light Modern', marker: '.vs' },
  dark: { name: 'Dark Modern', marker: '.vs-dark' },
  contrast: { name: 'Dark High Contrast', marker: '.hc-black' },
};

/** One VS Code window, with its own workspace folder. */
export class Workbench {
  readonly input: QuickInput;
  readonly notifications: Notifications;
  readonly tree: Tree;
  readonly editor: Editor;
  readonly terminal: Terminal;

  private constructor(
    readonly page: Page,
    readonly server: CodeServer,
    readonly folder: string,
  ) {
    this.input = new QuickInput(page);
    this.notifications = new Notifications(page);
    this.tree = new Tree(page);
    this.editor = new Editor(page);
    this.terminal = new Terminal(page);
  }

  /** `query` is added to the window's URL. */
  static async open(browser: Browser, server: CodeServer, query = {}): Promise<Workbench> {
    const folder = join(server.home, 'clusters');
    await mkdir(folder, { recursive: true });
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(30_000);
    page.setDefaultNavigationTimeout(LOAD_TIMEOUT_MS);
    await page.goto(`${server.url}?${new URLSearchParams({ folder, ...query })}`);
    const workbench = new Workbench(page, server, folder);
    await workbench.waitForExtension();
    return workbench;
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.waitForExtension();
  }

  /** Runs a command by its title in the palette. */
  async command(title: string): Promise<void> {
    await this.input.searchAndPick(`>${title}`, new RegExp(`^${title}$`));
  }

  /** Writes a file into the folder and opens it. */
  async openFile(name: string, text: string): Promise<void> {
    const path = join(this.folder, name);
    await writeFile(path, text);
    await this.input.searchAndPick(path, name);
    await this.editor.tab(name).waitFor();
  }

  /** Answers a modal dialog, and returns its text. */
  async answerDialog(button: string): Promise<string> {
    const dialog = this.page.locator('.monaco-dialog-box');
    const text = await dialog.innerText();
    await dialog.getByRole('button', { name: button, exact: true }).click();
    return text;
  }

  async setTheme(theme: keyof typeof THEMES): Promise<void> {
    const { name, marker } = THEMES[theme];
    await this.command('Preferences: Color Theme');
    await this.input.widget.getByPlaceholder('Select Color Theme').fill(name);
    await this.input.pick(new RegExp(`^${name}$`));
    await this.page.locator(`.monaco-workbench${marker}`).waitFor();
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: join(SCREENSHOTS, `${name.replace(/\W+/g, '-')}.png`) });
  }

  /** Clears every prompt, notification, terminal, editor and spec file before the next test. */
  async tidy(): Promise<void> {
    await this.page.keyboard.press('Escape');
    await this.command('Notifications: Clear All Notifications');
    const panel = this.page.locator('.part.panel');
    if (await panel.locator('.xterm').first().isVisible()) {
      await this.command('Terminal: Kill All Terminals');
      await panel.waitFor({ state: 'hidden' });
    }
    if (await panel.isVisible()) await this.command('View: Toggle Panel Visibility');
    const tabs = this.page.locator('.part.editor .tab');
    for (let open = await tabs.count(); open > 0; open = await tabs.count()) {
      await this.command('View: Revert and Close Editor');
      await expect.poll(() => tabs.count()).toBeLessThan(open);
    }
    const specs = (await readdir(this.folder)).filter((name) => name.endsWith('.slipway.yaml'));
    for (const name of specs) await rm(join(this.folder, name), { force: true });
  }

  private async waitForExtension(): Promise<void> {
    await this.page
      .locator('.activitybar')
      .getByRole('tab', { name: 'Proxmox' })
      .waitFor({ timeout: LOAD_TIMEOUT_MS });
  }
}
