import { NoSerialPortError } from '../../proxmox/serial';
import { isForbidden } from '../../proxmox/errors';
import type { GuestRef } from '../../proxmox/guests';
import { TokenConsoleError } from '../../proxmox/termproxy';
import type { Session } from './session';
import type { RemoteTerminal } from './remoteTerminal';
import { openConsole } from './terminals';
import type { Transcript } from './transcript';
import { FINISHED_LINE } from './verdict';

/** Reads a VM's serial port without typing. The port serves one client, so close it soon. */
export class SerialRoute {
  /** Whether cloud-init's final line has appeared. */
  sawEnd = false;
  failure: unknown;
  private terminal: RemoteTerminal | undefined;

  constructor(
    private readonly session: Session,
    private readonly guest: GuestRef,
    private readonly transcript: Transcript,
    private readonly signal: AbortSignal,
  ) {}

  /** Whether the port is permanently unavailable, so that a retry is pointless. */
  get isShut(): boolean {
    const { failure } = this;
    const isRefused = failure instanceof TokenConsoleError || isForbidden(failure);
    return isRefused || failure instanceof NoSerialPortError || this.guest.type === 'lxc';
  }

  /** False if the port cannot be opened right now. */
  async listen(onListening: () => void): Promise<boolean> {
    if (this.terminal) return true;
    if (this.isShut) return false;
    try {
      const terminal = await openConsole(this.session, this.guest, {
        size: { columns: 200, rows: 50 },
        onData: (text) => {
          onListening();
          const lines = this.transcript.addConsoleText(text);
          this.sawEnd ||= lines.some((line) => FINISHED_LINE.test(line));
        },
        onNotice() {},
        signal: this.signal,
      });
      onListening();
      this.terminal = terminal;
      this.failure = undefined;
      void terminal.ended.then(() => this.terminal === terminal && this.close());
      return true;
    } catch (error) {
      this.failure = error;
      return false;
    }
  }

  close(): void {
    this.terminal?.close();
    this.terminal = undefined;
  }
}
