/** The doctor's findings, in a form that can go into a public bug report. */
import type { ProxmoxConnection } from '../../proxmox/connection';
import { normalizeEndpoint } from '../../proxmox/endpoint';
import { isIpv6 } from '../../spec/addresses';
import { plural } from '../../support/format';
import { printable } from '../../support/lines';
import type { Finding, Verdict } from './finding';

export interface DoctorReport {
  /** No check failed. */
  ok: boolean;
  environment: Record<string, string>;
  findings: Finding[];
}

const VERDICTS: Verdict[] = ['ok', 'warning', 'failed', 'skipped'];
const CLUSTER_PRIVILEGES = 'Privileges: clusters';
const IPV4 = /\b\d{1,3}(\.\d{1,3}){3}\b/g;
const MAYBE_IPV6 = /(?<![\w:])[\da-f]*:[\da-f:]*(?:[\da-f]|::)(?!\w)/gi;

/** Each text to hide, with its placeholder. Longest first, because one may contain another. */
function masksFor({ credentials, endpoint, peers = [] }: ProxmoxConnection): [string, string][] {
  const [user = '', secret = ''] =
    credentials.kind === 'token'
      ? credentials.token.split(/=(.*)/s)
      : [credentials.username, credentials.password];
  const addresses = [endpoint, ...peers.map((peer) => peer.endpoint)]
    .map((address) => new URL(normalizeEndpoint(address)).hostname)
    // A bare hostname is also the name of a Proxmox host, and the report keeps those names.
    .filter((hostname) => /[.:]/.test(hostname));
  const masks: [string, string][] = [
    [secret, '***'],
    [user, '<user>'],
    [user.split('!')[0] ?? '', '<user>'],
    ...addresses.map((address): [string, string] => [address, '<address>']),
  ];
  return masks.filter(([text]) => text !== '').sort(([a], [b]) => b.length - a.length);
}

/** Errors can quote Proxmox, the user's name and addresses. Shapes contain no values. */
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

/** In the order of the checks, except that the privileges to build clusters matter most. */
function findingsWith(verdict: Verdict, { findings }: DoctorReport): Finding[] {
  const rank = ({ check }: Finding): number =>
    verdict === 'warning' && check === CLUSTER_PRIVILEGES ? 0 : 1;
  return findings.filter((one) => one.verdict === verdict).sort((a, b) => rank(a) - rank(b));
}

/** Such as "31 ok, 1 warning, 0 failed, 2 skipped". */
export function tallyOf(report: DoctorReport): string {
  const counts = VERDICTS.map((verdict) => {
    const { length } = findingsWith(verdict, report);
    return verdict === 'warning' ? plural(length, verdict) : `${length} ${verdict}`;
  });
  return counts.join(', ');
}

/** One sentence that says whether Slipway will work with this Proxmox. */
function conclusionOf(report: DoctorReport): string {
  if (!report.ok) return 'Slipway will not work reliably here until the failed checks pass.';
  const warnings = findingsWith('warning', report);
  if (warnings.some(({ check }) => check === CLUSTER_PRIVILEGES))
    return 'Slipway can connect to this Proxmox, but may lack the privileges to build clusters.';
  if (warnings.length > 0)
    return 'Slipway should work here, but some features may not until you act on the warnings.';
  return 'Slipway should work here. No check found a problem.';
}

function describeFinding({ check, verdict, summary, evidence, hint }: Finding): string {
  const details = [evidence?.trimEnd().replace(/^/gm, '| '), hint].filter(Boolean);
  const text = [`${check}. ${summary}`, ...details].join('\n');
  return verdict.padEnd(9) + text.replaceAll('\n', `\n${' '.repeat(9)}`);
}

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [[`${heading}:`, ...lines].join('\n')] : [];
}

/** Plain text, not Markdown. The conclusion comes first, then the findings from worst to best. */
export function describeReport(report: DoctorReport): string {
  const described = (verdict: Verdict): string[] =>
    findingsWith(verdict, report).map(describeFinding);
  const environment = Object.entries(report.environment).map(
    ([name, value]) => `${name}: ${value}`,
  );
  const shapes = report.findings.flatMap(({ check, shape }) => (shape ? `${check}: ${shape}` : []));
  return [
    `${conclusionOf(report)}\nChecks: ${tallyOf(report)}.`,
    ...section('Needs action', [...described('failed'), ...described('warning')]),
    ...section('Skipped', described('skipped')),
    ...section('Passed', described('ok')),
    ...section('Environment', environment),
    ...section("Fields in Proxmox's replies, for bug reports", shapes),
  ].join('\n\n');
}
