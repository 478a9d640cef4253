import type { Locator } from 'playwright-core';
import { expect, vi } from 'vitest';
import type { Workbench } from './workbench';

function compact(line: string): string {
  return line.replace(/\s/g, '');
}

/** IntelliSense in the spec that is open. */
export class SpecEditor {
  constructor(private readonly code: Workbench) {}

  /** Replaces the file by pasting, since typing auto-indents. Leaves the cursor at the end. */
  async type(text: string): Promise<void> {
    const { page } = this.code;
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await page.evaluate((copied) => navigator.clipboard.writeText(copied), text);
    await this.focus();
    await page.keyboard.press('Control+A');
    await page.keyboard.press('Control+V');
    const lines = this.find('.editor-instance').first().locator('.view-line');
    const shown = async () => (await lines.allTextContents()).map(compact).sort();
    await expect.poll(shown).toEqual(text.split('\n').map(compact).sort());
  }

  /**
   * Puts the cursor after the first character of `text`. It uses the keyboard, because code lenses
   * can appear at any moment and shift the lines down, which would make a click miss.
   */
  async goTo(text: string): Promise<void> {
    const { keyboard } = this.code.page;
    await this.focus();
    await keyboard.press('Control+Home');
    const lines = this.find('.editor-instance .view-lines').first();
    const locate = async () => {
      // Reads all lines in one call, because a line's element loses its position when redrawn.
      const shown = await lines.evaluate(({ children }) =>
        [...children].sort((a, b) => a.offsetTop - b.offsetTop).map((line) => line.textContent),
      );
      const columns = shown.map((line) => line.replaceAll('\u00A0', ' ').indexOf(text));
      const line = columns.findIndex((column) => column >= 0);
      return line >= 0 && { line, column: columns[line] + 1 };
    };
    const { line, column } = await vi.waitUntil(locate, { timeout: 30_000 });
    for (let step = 0; step < line; step++) await keyboard.press('ArrowDown');
    for (let step = 0; step < column; step++) await keyboard.press('ArrowRight');
    await this.find('.statusbar')
      .getByText(`Ln ${line + 1}, Col ${column + 1}`, { exact: true })
      .waitFor();
  }

  /** Waits for a suggestion list that opens automatically. */
  async offered(label: string): Promise<void> {
    await this.find('.suggest-widget.visible .monaco-list-row').getByText(label).first().waitFor();
  }

  async showProblems(): Promise<void> {
    await this.code.page.keyboard.press('Control+Shift+M');
  }

  /** Retries until the row appears, because completion does not wait for a slow Proxmox. */
  async suggestions(awaited: string): Promise<string[]> {
    const rows = this.find('.suggest-widget.visible .monaco-list-row');
    await this.insist('Control+Space', rows.filter({ hasText: awaited }).first());
    const texts = await rows.allInnerTexts();
    return texts.map((text) => text.trim().replace(/\s*\n\s*/g, ': '));
  }

  async accept(label: string): Promise<void> {
    await this.suggestions(label);
    await this.find('.suggest-widget.visible .monaco-list-row .label-name')
      .filter({ hasText: label })
      .first()
      .click();
  }

  async quickFix(marked: string, title: string): Promise<void> {
    await this.goTo(marked);
    const row = this.find('.action-widget .monaco-list-row').filter({ hasText: title });
    await this.insist('Control+.', row);
    // The menu ignores a click until the mouse has moved over it.
    await row.hover({ force: true });
    await row.click();
  }

  async hover(text: string): Promise<string> {
    await this.goTo(text);
    await this.code.page.keyboard.press('Control+K');
    await this.code.page.keyboard.press('Control+I');
    return this.find('.monaco-hover').filter({ visible: true, hasText: 'Setting' }).innerText();
  }

  lens(title: string | RegExp): Locator {
    return this.find('.codelens-decoration > *').filter({ hasText: title, visible: true }).first();
  }

  /** Adds blank lines until the lens shows `state`, because Proxmox's replies are cached. */
  async editUntil(state: string): Promise<void> {
    await this.focus();
    await this.code.page.keyboard.press('Control+End');
    await this.insist('Enter', this.lens(state));
  }

  private find(selector: string): Locator {
    return this.code.page.locator(selector);
  }

  private async focus(): Promise<void> {
    await this.code.page.keyboard.press('Escape');
    await this.code.page.keyboard.press('Control+1');
  }

  private async insist(keys: string, wanted: Locator): Promise<void> {
    const appears = async () => {
      await this.code.page.keyboard.press('Escape');
      await this.code.page.keyboard.press(keys);
      return wanted.waitFor({ timeout: 4000 }).then(
        () => true,
        () => false,
      );
    };
    await expect.poll(appears, { timeout: 45_000 }).toBe(true);
  }
}
