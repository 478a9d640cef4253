/** One run of a stand-in, as its launcher reports it. */
export interface Invocation {
  args: string[];
  env: Record<string, string | undefined>;
  cwd: string;
  input: string;
  /** The launcher's folder, where a stand-in may write a log of what it did. */
  folder: string;
}

/** Returns standard output. A thrown error goes to standard error, with exit status 1. */
export type StandIn = (invocation: Invocation) => Promise<string>;
