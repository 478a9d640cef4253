/** Follows a growing file with `file-read`, which accepts an offset since qemu-server 9.1.5. */
import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { getVersion } from './cluster';
import { hasReason, ProxmoxError } from './errors';
import { optionalText, parseReply } from './fields';
import { guestPath, type GuestRef } from './guestState';

/** Where a line of a file starts. */
interface Position {
  line: number;
  offset: number;
}

const START: Position = { line: 0, offset: 0 };
const fileReply = z.object({ content: optionalText });

export class AgentTail {
  private readonly positions = new Map<string, Position>();
  private takesOffset: boolean | undefined;

  constructor(
    private readonly client: ProxmoxClient,
    private readonly vm: GuestRef,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** The file after `skippedLines`. Undefined if it is missing, or Proxmox accepts no offset. */
  async read(file: string, skippedLines: number): Promise<string | undefined> {
    this.takesOffset ??= (await getVersion(this.client, this.signal)).major >= 9;
    if (!this.takesOffset) return undefined;
    const known = this.positions.get(file) ?? START;
    const { line, offset } = known.line <= skippedLines ? known : START;
    const bytes = await this.bytesFrom(file, offset);
    if (bytes === undefined) return undefined;
    const lines = bytes.split('\n');
    const unfinished = offset + bytes.lastIndexOf('\n') + 1;
    this.positions.set(file, { line: line + lines.length - 1, offset: unfinished });
    return Buffer.from(lines.slice(skippedLines - line).join('\n'), 'latin1').toString();
  }

  /** Returns one character for each byte. */
  private async bytesFrom(file: string, offset: number): Promise<string | undefined> {
    const path = `${guestPath(this.vm)}/agent/file-read`;
    try {
      const data = await this.client.get(path, { file, offset }, this.signal);
      return parseReply(fileReply, data, `the file ${file}`).content ?? '';
    } catch (error) {
      if (error instanceof ProxmoxError && error.status === 400) this.takesOffset = false;
      else if (!hasReason(error, /No such file or directory/)) throw error;
      return undefined;
    }
  }
}
