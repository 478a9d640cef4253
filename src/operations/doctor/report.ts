/** The doctor's findings, in a form that can go into a public bug report. */
import type { ProxmoxConnection } from '../../proxmox/connection';
import { normalizeEndpoint } from '../../proxmox/endpoint';
import { isIpv6 } from '../../spec/addresses';
import { printable } from '../../support/lines';
import type { Finding, Verdict } from './finding';

export interface DoctorReport {
  /** No check failed. */
  ok: boolean;
  environment: Record<string, string>;
  findings: Finding[];
}

const VERDICTS: Verdict[] = ['ok', 'warning', 'failed', 'skipped'];
const IPV4 = /\b\d{1,3}(\.\d{1,3}){3}\b/g;
const MAYBE_IPV6 = /(?<![\w:])[\da-f]*:[\da-f:]*(?:[\da-f]|::)(?!\w)/gi;

/** Each text to hide, with what stands for it. The longest go first, since one may hold another. */
function masksFor({ credentials, endpoint, peers = [] }: ProxmoxConnection): [string, string][] {
  const [user = '', secret = ''] =
    credentials.kind === 'token'
      ? credentials.token.split(/=(.*)/s)
      : [credentials.username, credentials.password];
  const addresses = [endpoint, ...peers.map((peer) => peer.endpoint)]
    .map((address) => new URL(normalizeEndpoint(address)).hostname)
    // A bare name is a host's name too, and those stay.
    .filter((hostname) => /[.:]/.test(hostname));
  const masks: [string, string][] = [
    [secret, '***'],
    [user, '<user>'],
    [user.split('!')[0] ?? '', '<user>'],
    ...addresses.map((address): [string, string] => [address, '<address>']),
  ];
  return masks.filter(([text]) => text !== '').sort(([a], [b]) => b.length - a.length);
}

/** Errors quote Proxmox and name the login and its address. Shapes hold no values. */
export function withoutSecrets(findings: Finding[], connection: ProxmoxConnection): Finding[] {
  const masks = masksFor(connection);
  const clean = (text: string): string =>
    masks
      .reduce((masked, [secret, mask]) => masked.replaceAll(secret, mask), printable(text))
      .replace(IPV4, '<address>')
      .replace(MAYBE_IPV6, (found) => (isIpv6(found) ? '<address>' : found));
  return findings.map(({ check, verdict, summary, evidence, hint, shape }) => ({
    check: printable(check),
    verdict,
    summary: clean(summary),
    evidence: evidence && clean(evidence),
    hint: hint && clean(hint),
    shape: shape && printable(shape),
  }));
}

/** Such as "31 ok, 1 warning, 0 failed, 2 skipped". */
export function tallyOf({ findings }: DoctorReport): string {
  const count = (verdict: Verdict): number =>
    findings.filter((finding) => finding.verdict === verdict).length;
  return VERDICTS.map((verdict) => `${count(verdict)} ${verdict}`).join(', ');
}

function describeFinding({ check, verdict, summary, evidence, hint }: Finding): string {
  const details = [evidence?.trimEnd().replace(/^/gm, '| '), hint].filter(Boolean);
  const text = [`${check}. ${summary}`, ...details].join('\n');
  return verdict.padEnd(9) + text.replaceAll('\n', `\n${' '.repeat(9)}`);
}

/** Plain text, not Markdown. */
export function describeReport(report: DoctorReport): string {
  const { environment, findings } = report;
  const shapes = findings.flatMap(({ check, shape }) => (shape ? `${check}: ${shape}` : []));
  const sections = [
    Object.entries(environment).map(([name, value]) => `${name}: ${value}`),
    shapes,
    findings.map(describeFinding),
    [tallyOf(report)],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
