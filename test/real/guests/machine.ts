import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type {
  Cdrom,
  ExecResult,
  GuestHardware,
  NetworkCard,
} from '../../../src/simulator/guests/backend';

export interface MachineFolders {
  /** Lasts until the guest is destroyed. */
  disk: string;
  /** Short enough for socket paths. The guest agent listens there as `agent`. */
  sockets: string;
}

/** One boot of a real guest. */
export interface Machine {
  /** Its standard input and output are the serial console. */
  process: ChildProcessWithoutNullStreams;
  /** Resolves when the guest is off and cleared away: to true if it asked to be started again. */
  ended: Promise<boolean>;
  pressPowerButton(): Promise<void>;
  cutPower(): void;
  changeMedia(cdroms: Cdrom[]): Promise<void>;
  plugCard?(card: NetworkCard): Promise<void>;
  /** Runs a command as root inside, as `pct exec` does. */
  enter?(command: string[], input?: Buffer): Promise<ExecResult>;
}

export type PowerOn = (hardware: GuestHardware, folders: MachineFolders) => Promise<Machine>;
