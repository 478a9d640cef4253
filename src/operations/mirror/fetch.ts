/** Downloads a spec's files to a folder, which any web server can serve as `mirrors.downloads`. */
import { mkdir } from 'node:fs/promises';
import type { Environment } from '../../machines/access/settings';
import type { NeededFile } from '../../machines/needs';
import type { Activity } from '../../support/activity';
import {
  codeOf,
  describeInLine,
  messageOf,
  SlipwayError,
  throwIfCancelled,
} from '../../support/errors';
import { asFullDisk } from '../../support/fullDisk';
import { segmentsOf, tidyDrafts } from './folder';
import { listedFile, surveySpec, type ListedFile, type MirrorSource } from './list';
import { storeFile, type Stored } from './store';
import { Survey, type Unknown } from './survey';

export interface FetchedFile extends ListedFile {
  status: Stored | 'failed';
  /** Relative to the folder, with forward slashes. */
  path?: string;
  error?: string;
}

export interface MirrorFetch {
  version: string;
  /** Whether the folder has every file of the spec. */
  complete: boolean;
  files: FetchedFile[];
  undetermined: Unknown[];
}

/** A checksum list that is newer than its file would break a mirror that is in use. */
function checkTurn(file: NeededFile, path: string, done: Map<NeededFile, FetchedFile>): void {
  for (const [earlier, result] of done) {
    if (earlier.checksum === file.url && result.status === 'failed')
      throw new SlipwayError(`This file was not updated, because ${earlier.url} is missing.`);
    if (result.path === path) {
      throw new SlipwayError(`Another URL of the spec has the same path, ${path}.`, {
        hint: 'A mirror cannot store both files at one path. Keep one of them next to the spec.',
      });
    }
  }
}

function lacksFiles(survey: Survey, done: Map<NeededFile, FetchedFile>): boolean {
  return (
    [...done.values()].some(({ status }) => status === 'failed') ||
    [...survey.unknown.values()].some(({ kind }) => kind === 'files')
  );
}

function isListOfChecksums({ url }: NeededFile, survey: Survey): boolean {
  return [...survey.files.values()].some(({ checksum }) => checksum === url);
}

async function fetchFile(
  file: NeededFile,
  folder: string,
  survey: Survey,
  done: Map<NeededFile, FetchedFile>,
): Promise<FetchedFile> {
  try {
    const path = segmentsOf(file.url).join('/');
    checkTurn(file, path, done);
    // A newer index may list missing files. `checkTurn` has already handled checksum lists.
    const keepsIndex = lacksFiles(survey, done) && !isListOfChecksums(file, survey);
    return { ...listedFile(file), path, status: await storeFile(file, folder, survey, keepsIndex) };
  } catch (error) {
    throwIfCancelled(survey.activity.signal);
    if (asFullDisk(error) || !(error instanceof SlipwayError || codeOf(error))) throw error;
    return { ...listedFile(file), status: 'failed', error: describeInLine(error) };
  }
}

/** A failed file does not stop the others. A second run fetches only the missing files. */
export async function fetchMirror(
  source: MirrorSource,
  folder: string,
  env: Environment,
  activity: Activity,
): Promise<MirrorFetch> {
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new SlipwayError(`Cannot create the folder ${folder}: ${messageOf(error)}`, {
      hint: 'Choose a folder that you can write to.',
    });
  });
  const survey = new Survey(env, activity, folder);
  const version = await surveySpec(source, survey);

  // Write indexes and checksum lists last, so that they never list a file that is not there yet.
  const needed = [...survey.files.values()];
  const isIndex = (file: NeededFile): number =>
    Number(survey.contentOf(file.url) !== undefined || isListOfChecksums(file, survey));
  const done = new Map<NeededFile, FetchedFile>();
  for (const file of needed.toSorted((a, b) => isIndex(a) - isIndex(b)))
    done.set(file, await fetchFile(file, folder, survey, done));

  const files = [...done.values()];
  const undetermined = [...survey.unknown.values()].filter(({ kind }) => kind !== 'images');
  const complete = !lacksFiles(survey, done);
  await tidyDrafts(folder, complete);
  return { version, complete, files, undetermined };
}
