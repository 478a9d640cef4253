/** The two kinds of first boot: cloud-init's, and the script that prepares our containers. */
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
  /** What runs, as the subject of a sentence. */
  subject: string;
  /** Adds the log's new lines to the transcript, and gives the verdict if there is one. */
  poll(reader: FileReader, transcript: Transcript): Promise<Verdict | undefined>;
}

const CLOUD_INIT_LOG = '/var/log/cloud-init-output.log';
const RESULT_FILE = '/var/lib/cloud/data/result.json';
const STATUS_FILE = '/var/lib/cloud/data/status.json';
// cloud-init writes its status early in every boot.
const LATEST_START_SECONDS = 120;

/** The end is looked for first, so that the log which is read after it is whole. */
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
    subject: 'The preparation',
    async poll(reader, transcript) {
      const hasFailed = (await reader.read(FAILED_MARKER)) !== undefined;
      const marker = await readLog(reader, transcript, { log: PREPARE_LOG, end: PREPARED_MARKER });
      if (marker !== undefined) return plainVerdict('done', `${name} is prepared.`);
      if (!hasFailed) return undefined;
      const cause = transcript.linesOfFile.slice(-CAUSE_LINES);
      return { ...plainVerdict('failed', `The preparation of ${name} failed.`), cause };
    },
  };
}

export function sourceFor(guest: GuestDetails, uptimeSeconds: () => number): LogSource {
  const isOurContainer = guest.ref.type === 'lxc' && guest.record !== undefined;
  return isOurContainer ? preparation(guest) : cloudInit(guest, uptimeSeconds);
}
