import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { download, type Download } from './download';

interface FileDownload extends Pick<Download, 'url' | 'maxBytes' | 'mirror' | 'signal'> {
  file: string;
  onProgress?: (bytes: number) => void;
}

/** Streams a URL into a file and returns its SHA-256. */
export async function downloadFile({ file, onProgress, ...source }: FileDownload): Promise<string> {
  const hash = createHash('sha256');
  let size = 0;
  async function* measured(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      size += chunk.length;
      hash.update(chunk);
      onProgress?.(size);
      yield chunk;
    }
  }
  await download(source, (chunks) => pipeline(measured(chunks), createWriteStream(file)));
  return hash.digest('hex');
}
