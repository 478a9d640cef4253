import type { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { hintOf } from '../ui/hints';
import type { FailureView } from './protocol';

const LOG_LINES = 15;

type FailureText = Pick<FailureView, 'cause' | 'likelyCause' | 'hint' | 'evidence' | 'moreLogs'>;

/** `log` is the step's own log, which is shown if the error carries no output. */
export function failureText(error: SlipwayError, log: string[]): FailureText {
  const { message, evidence = '', diagnosis } = error;
  const { failure = message, output = evidence, causes = [], logs = [] } = diagnosis ?? {};
  return {
    cause: failure,
    likelyCause: causes.length > 0 ? `${listInWords(causes)}.` : undefined,
    hint: hintOf(error),
    evidence: output.trimEnd() || log.slice(-LOG_LINES).join('\n'),
    moreLogs: logs.map(({ title, text }) => ({ title, text: text.trimEnd() })),
  };
}
