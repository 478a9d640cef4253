/** Small pieces that several stages share. */
import type { GuestView, StepState } from '../src/extension/panel/protocol';
import { tag, type Content, type Tag } from './dom';
import type { Page } from './page';
import { spinner } from './toolkit';

export type Tone = StepState | 'warning' | 'info';

const TONE_WORDS: Record<Tone, string> = {
  waiting: 'Waiting',
  running: 'Running',
  done: 'Done',
  failed: 'Failed',
  skipped: 'Skipped',
  cancelled: 'Cancelled',
  warning: 'Warning',
  info: 'Note',
};

export function wordFor(tone: Tone): string {
  return TONE_WORDS[tone];
}

/** Each tone has a shape of its own, so none depends on colour. */
export function icon(tone: Tone): Tag {
  const attributes = { role: 'img', 'aria-label': wordFor(tone) };
  return tag('span', { class: `icon ${tone}`, attributes }, tone === 'running' && spinner());
}

/** An icon that screen readers skip, because the text next to it has the same meaning. */
export function silentIcon(tone: Tone): Tag {
  const shown = icon(tone);
  return { ...shown, props: { ...shown.props, attributes: { 'aria-hidden': 'true' } } };
}

export function section(title: string, ...content: Content[]): Tag {
  const attributes = { 'aria-label': title };
  return tag('section', { key: title, attributes }, tag('h2', '', title), content);
}

/** Messages put keys and commands between backticks. */
export function prose(text: string): Content {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? tag('code', '', part) : part));
}

function remark(tone: Tone, text: string): Tag {
  const [first = '', ...rows] = text.split('\n');
  const table = rows.length > 0 && tag('pre', '', rows.join('\n'));
  return tag('div', 'remark', icon(tone), tag('div', '', prose(first), table));
}

/** One box for all, since a plan may have a remark for each machine. */
export function callout(tone: Tone, texts: string[]): Content {
  const remarks = texts.map((text) => remark(tone, text));
  return remarks.length > 0 && tag('div', { key: tone, class: `callout ${tone}` }, remarks);
}

export function logBox(label: string, text: string): Tag {
  const attributes = { role: 'group', 'aria-label': label, tabindex: '0' };
  return tag('div', { class: 'log', attributes }, tag('pre', '', text));
}

export function guestLinks({ view, send }: Page, name: string, guest: GuestView | undefined): Tag {
  const link = (label: string, type: 'openConsole' | 'tailCloudInit'): Content => {
    if (!guest) return undefined;
    const attributes = { 'aria-label': `${label} of ${name}` };
    const click = (): void => send({ type, vmid: guest.vmid });
    return tag('button', { key: type, class: 'link', attributes, on: { click } }, label);
  };
  const cloudInit = guest?.hasCloudInit && link(view.bootLog, 'tailCloudInit');
  return tag('span', 'links', cloudInit, link('Console', 'openConsole'));
}

export function percent(part: number, whole: number): string {
  return `${Math.min(100, (100 * part) / (whole || 1)).toFixed(2)}%`;
}

export function roleInWords(role = ''): string {
  return role.replace('-', ' ');
}
