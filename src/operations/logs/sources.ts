/** The two kinds of first-boot log: cloud-init's, and that of the containers' setup script. */
import type { FileReader } from '../../machines/access/fileReaders';
import type { GuestDetails } from '../../machines/access/guest';
import type { Transcript } from '../../machines/access/transcript';
import {
  CAUSE_LINES,
  plainVerdict,
  verdictOfFiles,
  type Verdict,
} from '../../machines/access/verdict';
import { FAILED_MARKER, PREPARE_LOG } from '../../machines/container/system';
import { PREPARED_MARKER } from '../../machines/preparation';

export interface LogSource {
  /** The name of the process, worded as the subject of a sentence. */
  subject: string;
  /** Adds the log's new lines to the transcript, and returns the verdict if there is one. */
  poll(reader: FileReader, transcript: Transcript): Promise<Verdict | undefined>;
}

const CLOUD_INIT_LOG = '/var/log/cloud-init-output.log';
const RESULT_FILE = '/var/lib/cloud/data/result.json';
const STATUS_FILE = '/var/lib/cloud/data/status.json';
// cloud-init writes its status early in every boot.
const LATEST_START_SECONDS = 120;

/** Checks for the end marker first, so that the log is complete whenever the marker exists. */
async function readLog(
  reader: FileReader,
  transcript: Transcript,
  files: { log: string; end: string },
): Promise<string | undefined> {
  const end = await reader.read(files.end);
  const text = await reader.read(files.log, transcript.linesRead);
  transcript.addFileText(text ?? '', end !== undefined);
  return end;
}

export function noCloudInit(name: string): Verdict {
  return plainVerdict('absent', `${name} does not run cloud-init.`);
}

function cloudInit({ name }: GuestDetails, uptimeSeconds: () => number): LogSource {
  let hasStarted = false;
  return {
    subject: 'cloud-init',
    async poll(reader, transcript) {
      const result = await readLog(reader, transcript, { log: CLOUD_INIT_LOG, end: RESULT_FILE });
      if (result !== undefined) {
        const status = await reader.read(STATUS_FILE);
        return verdictOfFiles(name, { result, status }, transcript.linesOfFile);
      }
      if (hasStarted || uptimeSeconds() < LATEST_START_SECONDS) return undefined;
      hasStarted = (await reader.read(STATUS_FILE)) !== undefined;
      return hasStarted ? undefined : noCloudInit(name);
    },
  };
}

function preparation({ name }: GuestDetails): LogSource {
  return {
    subject: 'The setup script',
    async poll(reader, transcript) {
      const hasFailed = (await reader.read(FAILED_MARKER)) !== undefined;
      const marker = await readLog(reader, transcript, { log: PREPARE_LOG, end: PREPARED_MARKER });
      if (marker !== undefined)
        return plainVerdict('done', `The setup script finished on ${name}.`);
      if (!hasFailed) return undefined;
      const cause = transcript.linesOfFile.slice(-CAUSE_LINES);
      return { ...plainVerdict('failed', `The setup script failed on ${name}.`), cause };
    },
  };
}

export function sourceFor(guest: GuestDetails, uptimeSeconds: () => number): LogSource {
  const isOurContainer = guest.ref.type === 'lxc' && guest.record !== undefined;
  return isOurContainer ? preparation(guest) : cloudInit(guest, uptimeSeconds);
}
