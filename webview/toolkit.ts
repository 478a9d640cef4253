/** The only file that imports the Webview UI Toolkit, which upstream has archived. */
import {
  Checkbox,
  provideVSCodeDesignSystem,
  TextField,
  vsCodeButton,
  vsCodeCheckbox,
  vsCodeProgressRing,
  vsCodeTextField,
} from '@vscode/webview-ui-toolkit';
import { tag, type Content, type Tag } from './dom';

provideVSCodeDesignSystem().register(
  vsCodeButton(),
  vsCodeCheckbox(),
  vsCodeProgressRing(),
  vsCodeTextField(),
);

export interface ButtonOptions {
  primary?: boolean;
  disabled?: boolean;
}

export function button(label: string, press: () => void, options: ButtonOptions = {}): Tag {
  const { primary, disabled } = options;
  const attributes = { appearance: primary ? 'primary' : 'secondary', disabled };
  const click = (): void => {
    if (!disabled) press();
  };
  return tag('vscode-button', { key: label, attributes, on: { click } }, label);
}

export function spinner(): Tag {
  return tag('vscode-progress-ring', { attributes: { 'aria-hidden': 'true' } });
}

export interface FieldOptions {
  key: string;
  onInput(text: string): void;
  onEnter(): void;
}

export function textField(label: Content, options: FieldOptions): Tag {
  const input = ({ currentTarget }: Event): void => {
    if (currentTarget instanceof TextField) options.onInput(currentTarget.value);
  };
  const keydown = (event: Event): void => {
    if (event instanceof KeyboardEvent && event.key === 'Enter') options.onEnter();
  };
  return tag('vscode-text-field', { key: options.key, on: { input, keydown } }, label);
}

export function checkbox(label: string, key: string, onChange: (isChecked: boolean) => void): Tag {
  const change = ({ currentTarget }: Event): void => {
    if (currentTarget instanceof Checkbox) onChange(currentTarget.checked);
  };
  return tag('vscode-checkbox', { key, on: { change } }, label);
}
