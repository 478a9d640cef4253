import type { RawParameters } from './parameters';

const fieldOrder = ['content', 'checksum-algorithm', 'checksum'];

/**
 * Reads an upload like pveproxy, which is not a general multipart parser. It searches for each
 * field once, in a fixed order, and discards everything that it skips. The file must come next, and
 * everything up to the closing boundary is treated as the file's content.
 */
export function readUpload(
  body: Buffer,
  contentType: string,
): { fields: RawParameters; file: Buffer } {
  const boundary = /^multipart\/form-data\s*;\s*boundary=(\S+)/.exec(contentType)?.[1];
  if (!boundary) throw new Error(`upload 'Content-Type '${contentType}' not implemented`);
  const delimiter = `--${boundary.replace(/\W/g, '\\$&')}\\r?\\n`;
  const text = body.toString('latin1');
  const fields: RawParameters = {};
  let position = Math.max(text.search(new RegExp(delimiter)), 0);

  for (const name of fieldOrder) {
    const field = new RegExp(
      `Content-Disposition: form-data; name="${name}".*?(?:\\r?\\n){2}(.*?)(?=${delimiter})`,
      'gs',
    );
    field.lastIndex = position;
    const match = field.exec(text);
    if (!match) continue;
    fields[name] = match[1]?.trim();
    position = field.lastIndex;
  }

  const fileHeader = new RegExp(
    `${delimiter}Content-Disposition: form-data; name="(.*?)"; filename="([^"]+)".*?(?:\\r?\\n){2}`,
    'ys',
  );
  fileHeader.lastIndex = position;
  const [, partName, fileName] = fileHeader.exec(text) ?? [];
  const end = text.indexOf(`--${boundary}--`, fileHeader.lastIndex);
  if (!fileName || end < 0) throw new Error('upload failed');
  if (partName !== 'filename') {
    throw new Error(`wrong field name '${partName}' for file upload, expected 'filename'`);
  }
  const lineBreak = /\r?\n$/.exec(text.slice(end - 2, end))?.[0] ?? '';
  return {
    fields: { ...fields, filename: fileName.trim() },
    file: body.subarray(fileHeader.lastIndex, end - lineBreak.length),
  };
}
