/** Writes small ISO 9660 images (ECMA-119). Joliet names keep their case and punctuation. */

const SECTOR = 2048;
const FIRST_DESCRIPTOR = 16;
// Some readers fetch well past the last file, and reject an image that ends there.
const PADDING_SECTORS = 150;
const DATE = Buffer.from([70, 1, 1, 0, 0, 0, 0]);

interface Entry {
  name: string;
  /** Absent for a directory. */
  content?: Buffer;
  parent?: Entry;
  children: Entry[];
}

/** An image holds the directory tree twice: once with plain names, and once with Joliet names. */
interface Naming {
  descriptorType: number;
  escapeSequence: string;
  encode(text: string): Buffer;
  identify(entry: Entry): Buffer;
}

const plainNames: Naming = {
  descriptorType: 1,
  escapeSequence: '',
  encode: (text) => Buffer.from(text, 'ascii'),
  identify(entry) {
    const name = entry.name.toUpperCase().replace(/[^A-Z0-9]/g, '_');
    return this.encode(entry.content ? `${name.slice(0, 29)}.;1` : name.slice(0, 31));
  },
};

const jolietNames: Naming = {
  descriptorType: 2,
  escapeSequence: '%/E',
  encode: (text) => Buffer.from(text, 'utf16le').swap16(),
  identify(entry) {
    return this.encode(entry.name);
  },
};

type Endian = 'LE' | 'BE';

function integer(value: number, bytes: number, endian: Endian): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer[`writeUInt${endian}`](value, 0, bytes);
  return buffer;
}

function bothEndian(value: number, bytes: number): Buffer {
  return Buffer.concat([integer(value, bytes, 'LE'), integer(value, bytes, 'BE')]);
}

function padToEven(parts: Buffer[]): Buffer {
  const joined = Buffer.concat(parts);
  return Buffer.concat([joined], joined.length + (joined.length % 2));
}

function buildTree(files: Record<string, string | Buffer>): Entry {
  const root: Entry = { name: '', children: [] };
  for (const [path, content] of Object.entries(files)) {
    let entry = root;
    for (const name of path.split('/')) {
      const parent = entry;
      const existing = parent.children.find((child) => child.name === name);
      entry = existing ?? { name, parent, children: [] };
      if (!existing) parent.children.push(entry);
    }
    entry.content = Buffer.from(content);
  }
  return root;
}

/** One directory tree. It takes a sector for each path table, then one for each directory. */
class Volume {
  private readonly directories: Entry[];
  readonly sectorCount: number;

  constructor(
    private readonly root: Entry,
    private readonly naming: Naming,
    private readonly firstSector: number,
    private readonly fileSectors: ReadonlyMap<Entry, number>,
  ) {
    this.directories = [root];
    for (const directory of this.directories) {
      this.directories.push(...this.sortedChildren(directory).filter((child) => !child.content));
    }
    this.sectorCount = 2 + this.directories.length;
  }

  sectors(): Buffer[] {
    const listings = this.directories.map((directory) => this.listing(directory));
    return [this.pathTable('LE'), this.pathTable('BE'), ...listings];
  }

  descriptor(label: string, totalSectors: number): Buffer {
    const sector = descriptorHead(this.naming.descriptorType);
    const blank = this.naming.encode(' ');
    sector.fill(blank, 8, 72).fill(blank, 190, 812);
    sector.set(this.naming.encode(label), 40);
    sector.set(bothEndian(totalSectors, 4), 80);
    sector.write(this.naming.escapeSequence, 88, 'ascii');
    sector.set(Buffer.concat([bothEndian(1, 2), bothEndian(1, 2), bothEndian(SECTOR, 2)]), 120);
    sector.set(bothEndian(this.pathTable('LE').length, 4), 132);
    sector.writeUInt32LE(this.firstSector, 140);
    sector.writeUInt32BE(this.firstSector + 1, 148);
    sector.set(this.record(this.root, Buffer.of(0)), 156);
    for (const unsetDate of [813, 830, 847, 864]) sector.fill('0', unsetDate, unsetDate + 16);
    sector[881] = 1;
    return sector;
  }

  private sortedChildren(directory: Entry): Entry[] {
    const { naming } = this;
    return directory.children.toSorted((a, b) => naming.identify(a).compare(naming.identify(b)));
  }

  private sectorOf(entry: Entry): number {
    return this.fileSectors.get(entry) ?? this.firstSector + 2 + this.directories.indexOf(entry);
  }

  private record(entry: Entry, identifier: Buffer): Buffer {
    const record = padToEven([
      Buffer.alloc(2),
      bothEndian(this.sectorOf(entry), 4),
      bothEndian(entry.content?.length ?? SECTOR, 4),
      DATE,
      Buffer.of(entry.content ? 0 : 2, 0, 0),
      bothEndian(1, 2),
      Buffer.of(identifier.length),
      identifier,
    ]);
    record[0] = record.length;
    return record;
  }

  private listing(directory: Entry): Buffer {
    const children = this.sortedChildren(directory);
    const listing = Buffer.concat([
      this.record(directory, Buffer.of(0)),
      this.record(directory.parent ?? directory, Buffer.of(1)),
      ...children.map((child) => this.record(child, this.naming.identify(child))),
    ]);
    if (listing.length > SECTOR) throw new RangeError('Too many files in one ISO directory.');
    return listing;
  }

  private pathTable(endian: Endian): Buffer {
    const rows = this.directories.map((directory) => {
      const identifier = directory.parent ? this.naming.identify(directory) : Buffer.of(0);
      const parentNumber = this.directories.indexOf(directory.parent ?? directory) + 1;
      return padToEven([
        Buffer.of(identifier.length, 0),
        integer(this.sectorOf(directory), 4, endian),
        integer(parentNumber, 2, endian),
        identifier,
      ]);
    });
    return Buffer.concat(rows);
  }
}

function descriptorHead(type: number): Buffer {
  return Buffer.concat([Buffer.of(type), Buffer.from('CD001'), Buffer.of(1)], SECTOR);
}

function filesUnder(entry: Entry): Entry[] {
  return entry.content ? [entry] : entry.children.flatMap(filesUnder);
}

/** `files` maps paths such as `user-data` or `openstack/latest/user_data` to their content. */
export function writeIso(label: string, files: Record<string, string | Buffer>): Buffer {
  const root = buildTree(files);
  const fileSectors = new Map<Entry, number>();
  const plain = new Volume(root, plainNames, FIRST_DESCRIPTOR + 3, fileSectors);
  const joliet = new Volume(
    root,
    jolietNames,
    FIRST_DESCRIPTOR + 3 + plain.sectorCount,
    fileSectors,
  );

  let nextSector = FIRST_DESCRIPTOR + 3 + plain.sectorCount + joliet.sectorCount;
  for (const file of filesUnder(root)) {
    fileSectors.set(file, nextSector);
    nextSector += Math.ceil((file.content?.length ?? 0) / SECTOR);
  }

  const totalSectors = nextSector + PADDING_SECTORS;
  const image = Buffer.alloc(totalSectors * SECTOR);
  const structure = [
    plain.descriptor(label, totalSectors),
    joliet.descriptor(label, totalSectors),
    descriptorHead(255),
    ...plain.sectors(),
    ...joliet.sectors(),
  ];
  structure.forEach((sector, index) => sector.copy(image, (FIRST_DESCRIPTOR + index) * SECTOR));
  for (const [file, sector] of fileSectors) file.content?.copy(image, sector * SECTOR);
  return image;
}
