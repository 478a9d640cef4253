/** Adds evidence and the likely cause to the error of a step that failed on a machine. */
import { descriptors } from '../../../distributions/descriptors';
import { LostReplyError, ProxmoxError, TaskFailedError } from '../../../proxmox/errors';
import type { ClusterIdentity } from '../../../spec/identity';
import type { Activity } from '../../../support/activity';
import { asSlipwayError, hasCode, SlipwayError } from '../../../support/errors';
import { listInWords } from '../../../support/format';
import { lastLines } from '../../../support/lines';
import { SECOND } from '../../../support/wait';
import { ToolError } from '../../../tools/program';
import { discoverCluster } from '../../observe/clusterAccess';
import type { Discovery } from '../../observe/discovery';
import type { RunContext } from '../context';
import { causesOf, type Cause } from './causes';
import { gatherEvidence, type Evidence } from './evidence';

const DIAGNOSIS_MS = 20 * SECOND;
const LONGEST_LINE = 400;
// Logs may hold secrets that this run never read, and so cannot conceal by value.
const SECRETS = [
  /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g,
  /(?<=:\/\/[^\s:/@]*:)[^\s/]+(?=@)/g,
  /(?<=(?:password|token|secret)[=:] ?"?)[^\s"&]+/gi,
];

export function withoutSecrets(text: string): string {
  const own = descriptors.flatMap(({ secretPatterns = [] }) => secretPatterns);
  return [...own, ...SECRETS].reduce((rest, pattern) => rest.replace(pattern, '***'), text);
}

/** These errors already include the task's log and a remedy. */
function isFromProxmox(error: unknown): boolean {
  return [ProxmoxError, TaskFailedError, LostReplyError].some((kind) => error instanceof kind);
}

/** The logs may show faults that are over, so they are used only if the error shows no cause. */
function likelyCauses(error: unknown, machine: string, { logs, ...facts }: Evidence): Cause[] {
  const { message, evidence = '' } = asSlipwayError(error);
  const own = {
    text: `${message}\n${evidence}`,
    isLocal: error instanceof ToolError,
    isUnanswered: hasCode(error, 'unreachable', 'no-answer'),
    hasOtherHostKey: hasCode(error, 'host-key-mismatch'),
  };
  if (causesOf(machine, own).length > 0) return causesOf(machine, { ...facts, ...own });
  const current = logs.filter(({ isPast }) => !isPast).map(({ text }) => text);
  const told = own.isLocal ? message : own.text;
  return causesOf(machine, {
    ...facts,
    isUnanswered: own.isUnanswered,
    text: [told, ...current].join('\n'),
  });
}

/** Cuts only at a space, so that no secret is split before it is concealed. */
function shortened(text: string): string {
  return text.replace(new RegExp(`^(.{${LONGEST_LINE}}\\S*) .+$`, 'gm'), '$1 …');
}

function explained(error: unknown, machine: string, found: Evidence): SlipwayError {
  const { code, message, hintParts, evidence = '' } = asSlipwayError(error);
  const output = evidence.trimEnd();
  const logs = found.logs
    .filter(({ text }) => !evidence.includes(lastLines(text, 3)))
    .map(({ title, text }) => ({ title, text: shortened(withoutSecrets(text)) }));
  const sections = logs.map(({ title, text }) => `--- ${title}\n${text}`);
  const likely = likelyCauses(error, machine, found);
  const causes = likely.map(({ what }) => what);
  const remedies = likely.map(({ remedy }) => remedy).join(' ');
  const named = listInWords(causes);
  return new SlipwayError(message + (named && ` Likely cause: ${named}.`), {
    code,
    evidence: [output, ...sections].filter(Boolean).join('\n') || undefined,
    hint: [remedies, remedies && hintParts.length > 0 ? ' ' : '', ...hintParts],
    diagnosis: { failure: message, output, causes, logs },
    cause: error,
  });
}

export class Diagnosis {
  private discovery: Promise<Discovery> | undefined;

  constructor(
    private readonly context: RunContext,
    private readonly cluster: ClusterIdentity,
  ) {}

  /** Never fails, and takes a few seconds at most. */
  async explain(error: unknown, name: string, activity: Activity): Promise<unknown> {
    if (isFromProxmox(error)) return error;
    activity.status('Looking for the cause');
    const deadline = AbortSignal.timeout(DIAGNOSIS_MS);
    const signal = AbortSignal.any([deadline, ...(activity.signal ? [activity.signal] : [])]);
    const evidence = await this.gather(name, signal).catch(() => undefined);
    return explained(error, name, evidence ?? { logs: [] });
  }

  private async gather(name: string, signal: AbortSignal): Promise<Evidence | undefined> {
    const { session, links } = this.context;
    // Machines that fail together share one discovery of the cluster.
    this.discovery ??= discoverCluster(session, this.cluster, signal).finally(() => {
      this.discovery = undefined;
    });
    const machine = (await this.discovery).machines.find(({ record }) => record.name === name);
    return machine && gatherEvidence({ session, links, machine, signal });
  }
}
