/** Page objects that operate the parts of VS Code's window as a user would. */
import type { Locator, Page } from 'playwright-core';
import { vi } from 'vitest';

type Text = string | RegExp;

/** VS Code shows at most three toasts within this time, and tests are fast enough to hit that. */
const TOAST_BURST_MS = 800;
/** An empty point in the activity bar, below its tabs. */
const EMPTY_SPOT = { x: 24, y: 520 };

/** VS Code renders spaces as no-break spaces. The extension disables links with zero-width ones. */
function readable(text: string): string {
  return text.replaceAll('\u00A0', ' ').replaceAll('\u200B', '');
}

async function textsOf(locator: Locator): Promise<string[]> {
  return (await locator.allInnerTexts()).map(readable);
}

/** A resting mouse opens a tooltip, which covers the rows below until the mouse leaves. */
function moveMouseAway(page: Page): Promise<void> {
  return page.mouse.move(EMPTY_SPOT.x, EMPTY_SPOT.y);
}

/** The palette, quick picks and input boxes. */
export class QuickInput {
  readonly widget: Locator;

  constructor(private readonly page: Page) {
    this.widget = page.locator('.quick-input-widget');
  }

  row(label: Text): Locator {
    const rows = this.widget.locator('.quick-input-list .monaco-list-row');
    return rows.filter({ has: this.page.locator('.label-name', { hasText: label }) }).first();
  }

  /** Opens Go to File. A leading `>` makes it the palette. */
  async search(text: string, timeout?: number): Promise<void> {
    await this.page.keyboard.press('F1');
    await this.widget.locator('.quick-input-box input').fill(text, { timeout });
  }

  /** Retries, because the box closes when focus moves just after an editor opens or closes. */
  async searchAndPick(text: string, label: Text): Promise<void> {
    const attempt = async () => {
      await moveMouseAway(this.page);
      await this.search(text, 3000);
      await this.row(label).waitFor({ timeout: 5000 });
      await this.row(label).click({ timeout: 5000, noWaitAfter: true });
    };
    await vi.waitFor(attempt, { timeout: 40_000 });
  }

  async pick(label: Text): Promise<void> {
    await moveMouseAway(this.page);
    await this.row(label).click();
    await moveMouseAway(this.page);
  }

  /** Waits for the box that shows `prompt`, either as its question or as a validation message. */
  async answer(prompt: Text, text: string): Promise<void> {
    await this.waitFor(prompt);
    await this.widget.locator('.quick-input-box input').fill(text);
    await this.page.keyboard.press('Enter');
  }

  /** VS Code's own file dialog ignores OK while it is still listing a folder. */
  async chooseFile(title: string, path: string): Promise<void> {
    await this.waitFor(title);
    const box = this.widget.locator('.quick-input-box input');
    const attempt = async () => {
      if (!(await box.isVisible())) return;
      await box.fill(path, { timeout: 2000 });
      await this.widget.getByRole('button', { name: 'OK', exact: true }).click({ timeout: 2000 });
      await box.waitFor({ state: 'hidden', timeout: 2000 });
    };
    await vi.waitFor(attempt, { timeout: 30_000 });
  }

  async waitFor(text: Text): Promise<void> {
    await this.widget.getByText(text).filter({ visible: true }).first().waitFor();
  }
}

export class Notifications {
  constructor(private readonly page: Page) {}

  with(text: Text): Locator {
    return this.page.locator('.notification-toast', { hasText: text }).first();
  }

  /** Waits for the notification, and returns its message. */
  async read(text: Text): Promise<string> {
    return readable(await this.with(text).locator('.notification-list-item-message').innerText());
  }

  async press(text: Text, button: string): Promise<void> {
    const target = this.with(text).getByRole('button', { name: button, exact: true });
    await target.hover();
    await this.endBurst();
    await target.click();
  }

  async endBurst(): Promise<void> {
    await this.page.waitForTimeout(TOAST_BURST_MS);
  }
}

/** The Proxmox sidebar. Only the rows that are scrolled into view exist. */
export class Tree {
  readonly sidebar: Locator;
  readonly inventory: Locator;

  constructor(private readonly page: Page) {
    this.sidebar = page.locator('.part.sidebar');
    this.inventory = this.sidebar.locator('.pane').first();
  }

  async show(container = 'Proxmox'): Promise<void> {
    const tab = this.page.locator('.activitybar').getByRole('tab', { name: container });
    if ((await tab.getAttribute('aria-selected')) !== 'true') await tab.click();
    await moveMouseAway(this.page);
    await this.sidebar.locator('.title-label', { hasText: container }).waitFor();
  }

  row(name: Text): Locator {
    return this.sidebar.getByRole('treeitem', { name }).first();
  }

  /** Returns each row as "label, description". */
  async rows(): Promise<string[]> {
    const rows = this.sidebar.getByRole('treeitem');
    return rows.evaluateAll((items) => items.map((item) => item.ariaLabel.trim()));
  }

  /** Drags the sidebar's edge, so that a screenshot shows whole rows. */
  async setWidth(width: number): Promise<void> {
    const box = await this.sidebar.boundingBox();
    await this.page.mouse.move(box.x + box.width, 300);
    await this.page.mouse.down();
    await this.page.mouse.move(box.x + width, 300, { steps: 2 });
    await this.page.mouse.up();
  }

  /** A redraw of the row closes its tooltip, so this hovers again until a tooltip shows. */
  async tooltipOf(name: Text): Promise<string> {
    const attempt = async () => {
      await this.page.mouse.move(EMPTY_SPOT.x, EMPTY_SPOT.y);
      await this.row(name).hover();
      const tooltip = this.page.locator('.monaco-hover', { hasNotText: 'Loading' });
      return readable(await tooltip.filter({ visible: true }).innerText({ timeout: 4000 }));
    };
    return vi.waitFor(attempt, { timeout: 30_000 });
  }

  async pressInline(name: Text, action: string): Promise<void> {
    await this.settle();
    await this.row(name).hover();
    await this.row(name).getByRole('button', { name: action }).click();
  }

  async chooseFromMenu(name: Text, item: string): Promise<void> {
    await this.settle();
    let isRetry = false;
    const openMenu = async () => {
      // Escape also clears the selection.
      if (isRetry) await this.page.keyboard.press('Escape');
      isRetry = true;
      await this.row(name).click({ button: 'right', timeout: 10_000 });
      await this.page.getByRole('menuitem', { name: item }).hover({ timeout: 3000 });
    };
    // Retries, because a menu closes when focus moves just after a panel or an editor closes.
    await vi.waitFor(openMenu, { timeout: 30_000 });
    await this.page.keyboard.press('Enter');
  }

  /** Waits out the redraws after each action. A command run during a redraw receives no row. */
  private async settle(): Promise<void> {
    await moveMouseAway(this.page);
    await this.sidebar.evaluate(
      (sidebar) =>
        new Promise<void>((resolve) => {
          const QUIET_MS = 400;
          const LONGEST_MS = 3000;
          let timer = setTimeout(resolve, QUIET_MS);
          const observer = new MutationObserver(() => {
            clearTimeout(timer);
            timer = setTimeout(resolve, QUIET_MS);
          });
          observer.observe(sidebar, { childList: true, subtree: true });
          setTimeout(() => resolve(observer.disconnect()), LONGEST_MS);
        }),
    );
  }
}

export class Editor {
  constructor(private readonly page: Page) {}

  tab(name: Text): Locator {
    return this.page.locator('.part.editor .tab.active', { hasText: name });
  }

  /** The lines that are scrolled into view. */
  async text(): Promise<string> {
    const lines = await this.page.locator('.editor-instance .view-line').evaluateAll((all) => {
      return all.toSorted((a, b) => a.offsetTop - b.offsetTop).map((line) => line.textContent);
    });
    return readable(lines.join('\n'));
  }

  /** Types over a line, and does not save. Lines count from 1. */
  async replaceLine(line: number, text: string): Promise<void> {
    await this.page.locator('.editor-instance .view-lines').click();
    await this.page.keyboard.press('Control+Home');
    for (let above = 1; above < line; above++) await this.page.keyboard.press('ArrowDown');
    await this.page.keyboard.press('Shift+End');
    await this.page.keyboard.insertText(text);
  }

  async pressTitleButton(name: string): Promise<void> {
    await this.page.locator('.editor-actions').getByRole('button', { name }).click();
  }

  /** The rows of the Problems panel, which must be open. */
  async problems(): Promise<string[]> {
    const rows = this.page.locator('.markers-panel .marker-message-details-container');
    return (await textsOf(rows)).map((row) => row.replaceAll('\n', ' '));
  }
}

export class Terminal {
  private readonly rows: Locator;

  constructor(private readonly page: Page) {
    this.rows = page.locator('.terminal-wrapper.active .xterm-rows');
  }

  async text(): Promise<string> {
    return (await textsOf(this.rows)).join('\n');
  }

  /** Waits for a prompt, then types a line. */
  async run(command: string, prompt: Text = /[#$]\s*$/): Promise<void> {
    await this.rows.filter({ hasText: prompt }).waitFor();
    await this.page.locator('.terminal-wrapper.active .xterm-helper-textarea').focus();
    await this.page.keyboard.type(`${command}\n`);
  }
}
