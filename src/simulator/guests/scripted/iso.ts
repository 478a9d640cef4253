/** Reads ISO 9660 images. Like Linux, it uses the Joliet names if the image has them. */

const sectorBytes = 2048;
const firstDescriptor = 16;
const descriptorTypes = { primary: 1, supplementary: 2, end: 255 };
const maxDepth = 8;

export interface IsoImage {
  label: string;
  files: Map<string, Buffer>;
}

/** Returns undefined for anything that is not a complete ISO image. */
export function readIso(image: Buffer): IsoImage | undefined {
  try {
    const descriptors = readDescriptors(image);
    const primary = descriptors.find((descriptor) => descriptor[0] === descriptorTypes.primary);
    if (!primary) return undefined;
    const joliet = descriptors.find(isJoliet);
    const root = (joliet ?? primary).subarray(156, 190);
    return {
      label: primary.toString('latin1', 40, 72).trimEnd(),
      files: new Map(readFolder(image, root, joliet ? jolietName : plainName, 0)),
    };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

function slice(image: Buffer, sector: number, length: number): Buffer {
  const start = sector * sectorBytes;
  if (start + length > image.length) throw new RangeError('The image is cut short.');
  return image.subarray(start, start + length);
}

function readDescriptors(image: Buffer): Buffer[] {
  const descriptors: Buffer[] = [];
  for (let sector = firstDescriptor; ; sector++) {
    const descriptor = slice(image, sector, sectorBytes);
    if (descriptor.toString('latin1', 1, 6) !== 'CD001') return [];
    if (descriptor[0] === descriptorTypes.end) return descriptors;
    descriptors.push(descriptor);
  }
}

function isJoliet(descriptor: Buffer): boolean {
  const escapeSequence = descriptor.toString('latin1', 88, 91);
  return descriptor[0] === descriptorTypes.supplementary && /^%\/[@CE]$/.test(escapeSequence);
}

function jolietName(identifier: Buffer): string {
  return Buffer.from(identifier).swap16().toString('utf16le');
}

function plainName(identifier: Buffer): string {
  return identifier.toString('latin1').toLowerCase();
}

function contentOf(image: Buffer, record: Buffer): Buffer {
  return slice(image, record.readUInt32LE(2), record.readUInt32LE(10));
}

function* recordsIn(folder: Buffer): Generator<Buffer> {
  for (let offset = 0; offset < folder.length;) {
    const length = folder.readUInt8(offset);
    if (length > 0) yield folder.subarray(offset, offset + length);
    // A record never crosses a sector boundary, so a zero length means the rest is padding.
    offset += length > 0 ? length : sectorBytes - (offset % sectorBytes);
  }
}

function* readFolder(
  image: Buffer,
  folderRecord: Buffer,
  decode: (identifier: Buffer) => string,
  depth: number,
): Generator<[string, Buffer]> {
  if (depth > maxDepth) throw new RangeError('The folders are nested too deeply.');
  const [, , ...records] = recordsIn(contentOf(image, folderRecord));
  for (const record of records) {
    const name = decode(record.subarray(33, 33 + record.readUInt8(32))).replace(/\.?;1$/, '');
    const isFolder = (record.readUInt8(25) & 2) !== 0;
    if (!isFolder) yield [name, contentOf(image, record)];
    else {
      for (const [path, content] of readFolder(image, record, decode, depth + 1)) {
        yield [`${name}/${path}`, content];
      }
    }
  }
}
