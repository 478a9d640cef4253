/** Prompts that a session shows in the middle of other work. */
import { SlipwayError } from '../../support/errors';
import { ask, orNothing } from '../ui/prompts';
import type { Questions } from './connections';

let lastQuestion: Promise<unknown> = Promise.resolve();

/** VS Code has one input box, and a second question would dismiss the first. */
function inTurn<Answer>(question: () => Promise<Answer>): Promise<Answer> {
  const answer = lastQuestion.then(question, question);
  lastQuestion = answer;
  return answer;
}

/** `use` receives only well-formed codes, because a few wrong ones lock the second factor. */
export function askCode<Answer>(
  user: string,
  use: (code: string, signal: AbortSignal) => Answer | Promise<Answer>,
): Promise<Answer> {
  return ask({
    title: 'Log In to Proxmox',
    prompt: `Enter the code from your authenticator app, or a recovery key, for ${user}.`,
    placeholder: '123456',
    async accept(text, signal) {
      const { isRecoveryKey } = await import('../../proxmox/secondFactor');
      const code = text.replace(/\s/g, '');
      if (/^\d{6,8}$/.test(code) || isRecoveryKey(code)) return use(code, signal);
      throw new SlipwayError(
        'A code has 6 to 8 digits. A recovery key looks like 1a2b-3c4d-5e6f-7a8b.',
      );
    },
  });
}

function askPassphrase(keyFile: string, wasWrong: boolean): Promise<string> {
  return ask({
    title: 'Unlock an SSH Key',
    prompt: `${wasWrong ? 'That passphrase was wrong. ' : ''}Enter the passphrase for ${keyFile}. It is not stored.`,
    password: true,
    accept: (text) => text,
  });
}

export const QUESTIONS: Required<Questions> = {
  totp: (user) => inTurn(() => askCode(user, (code) => code)),
  passphrase: (keyFile, wasWrong) => orNothing(inTurn(() => askPassphrase(keyFile, wasWrong))),
};
