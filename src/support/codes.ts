/** Scripts read these in `--json`, and docs/cli.md lists them. Add codes, and rename none. */

export const ERROR_CODES = [
  'failed',
  'usage',
  'cancelled',
  'timeout',
  'unreachable',
  'no-answer',
  'untrusted-certificate',
  'proxmox-refused',
  'proxmox-task-failed',
  'kubernetes-refused',
  'host-key-mismatch',
  'unknown-host-key',
  'ssh-refused',
  'guest-ssh',
  'host-ssh',
  'guest-stopped',
  'no-such-guest',
  'cluster-busy',
  'stale-plan',
  'data-loss',
  'deletion-not-allowed',
  'step-failed',
  'context-name-taken',
  'tool-failed',
  'disk-full',
] as const;

export const PROBLEM_CODES = [
  'spec',
  'preflight',
  'privilege',
  'conflict',
  'placement',
  'storage',
  'capacity',
  'dns',
  'proxmox-quorum',
  'unverified-guest',
  'host-offline',
  'lost-host',
  'node-health',
  'host-ssh',
  'impossible-change',
  'new-machines-only',
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];
export type ProblemCode = (typeof PROBLEM_CODES)[number];
