import { collectOutput, type Output, type Process } from './process';

/** Connects two commands that run concurrently. */
export class Pipe {
  private unread = collectOutput();
  private watch: Output | undefined;
  private markEnd = (): void => undefined;
  private readonly ended = new Promise<void>((resolve) => (this.markEnd = resolve));

  readonly write: Output = (data) => {
    this.unread.write(data);
    this.watch?.(data);
  };

  readonly read: Process['stdin'] = async (watch) => {
    this.watch = watch;
    watch?.(this.unread.bytes());
    await this.ended;
    const bytes = this.unread.bytes();
    this.unread = collectOutput();
    return bytes;
  };

  end(): void {
    this.markEnd();
  }
}
