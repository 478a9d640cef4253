import type { FrameLocator, Locator } from 'playwright-core';
import type { Workbench } from './workbench';

type Text = string | RegExp;

const RUN_TIMEOUT_MS = 60_000;

/** The visible cluster panel. Elements are located by role and name, as a screen reader does. */
export class Panel {
  readonly frame: FrameLocator;
  private readonly focusedEditor: Locator;

  constructor({ page }: Workbench) {
    const outer = page.locator('iframe.webview.ready').filter({ visible: true }).last();
    this.frame = outer.contentFrame().frameLocator('#active-frame');
    this.focusedEditor = page.locator('.editor-instance .monaco-editor.focused');
  }

  /** Waits for the heading. The timeout is long, so the wait ends early if the run fails. */
  async waitFor(title: Text): Promise<void> {
    const wanted = this.frame.getByRole('heading', { level: 1, name: title });
    const failure = this.section('What went wrong');
    await wanted.or(failure).first().waitFor({ timeout: RUN_TIMEOUT_MS });
    await wanted.waitFor().catch(async () => {
      throw new Error(`The panel never said "${title}":\n${await this.text()}`);
    });
  }

  button(name: Text): Locator {
    return this.frame.getByRole('button', { name, exact: true });
  }

  async press(name: Text): Promise<void> {
    await this.button(name).click();
  }

  /** Waits until the spec's editor has focus, because earlier keystrokes would go to the panel. */
  async openSpec(): Promise<void> {
    await this.press('Open Spec');
    await this.focusedEditor.waitFor();
  }

  /** Types the cluster's name to confirm a plan that deletes machines. */
  async confirm(cluster: string): Promise<void> {
    const field = this.frame.getByRole('textbox', { name: `Type ${cluster} to confirm` });
    await field.fill(cluster);
    await field.press('Enter');
  }

  section(name: string): Locator {
    return this.frame.getByRole('region', { name });
  }

  /** A machine's row in the timeline, including its steps if the row is expanded. */
  lane(machine: string): Locator {
    return this.section('Timeline').locator('.lane', { hasText: machine });
  }

  async text(): Promise<string> {
    return this.frame.getByRole('main').innerText();
  }
}
