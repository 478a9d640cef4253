import { posix } from 'node:path';
import { ProgramError } from './shell/process';

/** Nodes are immutable, so that disks can share them with their image. */
export type FileNode = Readonly<{
  kind: 'file' | 'directory' | 'link';
  /** For a link, its target. */
  content: Buffer;
  mode: number;
  owner: string;
}>;

export type Attributes = Partial<Pick<FileNode, 'mode' | 'owner'>>;

const permissionBits = { read: 4, write: 2, execute: 1 };
const maxLinks = 8;
const empty = Buffer.alloc(0);

/** An in-memory file system as one user sees it. Group permissions are not simulated. */
export class Files {
  constructor(
    private readonly nodes = new Map<string, FileNode>([
      ['/', { kind: 'directory', content: empty, mode: 0o755, owner: 'root' }],
    ]),
    readonly user = 'root',
    readonly workingFolder = '/',
  ) {}

  copy(): Files {
    return new Files(new Map(this.nodes));
  }

  as(user: string): Files {
    return new Files(this.nodes, user, this.workingFolder);
  }

  from(folder: string): Files {
    if (this.stat(folder)?.kind !== 'directory') throw new ProgramError(`can't cd to ${folder}`);
    return new Files(this.nodes, this.user, this.follow(folder));
  }

  /** Also returns undefined for a path inside a folder that the user may not enter. */
  stat(name: string): FileNode | undefined {
    const path = this.follow(name);
    return this.canReach(path) ? this.nodes.get(path) : undefined;
  }

  exists(name: string): boolean {
    return this.stat(name) !== undefined;
  }

  isLink(name: string): boolean {
    return this.nodes.get(this.absolute(name))?.kind === 'link';
  }

  may(name: string, action: keyof typeof permissionBits): boolean {
    const node = this.stat(name);
    return node !== undefined && this.allows(node, action);
  }

  read(name: string): Buffer {
    const node = this.existing(name);
    if (node.kind === 'directory') throw new ProgramError(`${name}: Is a directory`);
    if (!this.allows(node, 'read')) throw denied(name);
    return node.content;
  }

  readText(name: string): string {
    return this.read(name).toString();
  }

  readOptional(name: string): string | undefined {
    return this.exists(name) ? this.readText(name) : undefined;
  }

  /** Returns sorted full paths. A missing folder is treated as empty. */
  list(folder: string): string[] {
    const path = this.follow(folder);
    const isChild = (other: string): boolean => other !== '/' && posix.dirname(other) === path;
    return [...this.nodes.keys()].filter(isChild).sort();
  }

  write(name: string, content: string | Buffer): void {
    const path = this.follow(name);
    const node = this.stat(path);
    if (node && path === '/dev/null') return;
    if (node?.kind === 'directory') throw new ProgramError(`${name}: Is a directory`);
    if (node && !this.allows(node, 'write')) throw denied(name);
    if (node) this.nodes.set(path, { ...node, content: Buffer.from(content) });
    else this.create(path, 'file', Buffer.from(content), 0o644);
  }

  append(name: string, content: string | Buffer): void {
    this.write(name, Buffer.concat([this.stat(name)?.content ?? empty, Buffer.from(content)]));
  }

  /** Writes a file, and creates its parent folders. */
  put(name: string, content: string | Buffer, attributes: Attributes = {}): void {
    this.makeFolders(posix.dirname(name));
    this.write(name, content);
    this.setAttributes(name, attributes);
  }

  makeFolders(name: string): void {
    const path = this.follow(name);
    if (this.nodes.get(path)?.kind === 'directory') return;
    this.makeFolders(posix.dirname(path));
    this.makeFolder(path);
  }

  makeFolder(name: string): void {
    this.create(this.absolute(name), 'directory', empty, 0o755);
  }

  link(target: string, name: string): void {
    this.create(this.absolute(name), 'link', Buffer.from(target), 0o777);
  }

  setAttributes(name: string, { mode, owner }: Attributes): void {
    const node = this.existing(name);
    const isOwnFile = node.owner === this.user && (owner ?? this.user) === this.user;
    if (this.user !== 'root' && !isOwnFile) {
      throw new ProgramError(`${name}: Operation not permitted`);
    }
    const changed = { ...node, mode: mode ?? node.mode, owner: owner ?? node.owner };
    this.nodes.set(this.follow(name), changed);
  }

  /** Removes a link, a file or a whole folder, and returns whether it existed. */
  remove(name: string): boolean {
    const path = this.absolute(name);
    if (!this.nodes.has(path)) return false;
    this.checkFolderOf(path);
    for (const other of this.nodes.keys()) {
      if (other === path || other.startsWith(`${path}/`)) this.nodes.delete(other);
    }
    return true;
  }

  moveFile(from: string, to: string): void {
    const node = this.existing(from);
    if (node.kind === 'directory') throw new ProgramError('moving a folder is not simulated');
    this.checkFolderOf(this.absolute(to));
    this.remove(from);
    this.nodes.set(this.absolute(to), node);
  }

  private create(path: string, kind: FileNode['kind'], content: Buffer, mode: number): void {
    this.checkFolderOf(path);
    if (this.nodes.has(path)) throw new ProgramError(`${path}: File exists`);
    this.nodes.set(path, { kind, content, mode, owner: this.user });
  }

  private checkFolderOf(path: string): void {
    const folder = this.nodes.get(posix.dirname(path));
    if (folder?.kind !== 'directory') throw missing(path);
    if (!this.canReach(path) || !this.allows(folder, 'write')) throw denied(path);
  }

  private existing(name: string): FileNode {
    const node = this.stat(name);
    if (node) return node;
    throw this.canReach(this.follow(name)) ? missing(name) : denied(name);
  }

  private absolute(name: string): string {
    return posix.resolve(this.workingFolder, name);
  }

  private follow(name: string): string {
    let path = this.absolute(name);
    for (let links = 0; links < maxLinks; links++) {
      const node = this.nodes.get(path);
      if (node?.kind !== 'link') return path;
      path = posix.resolve(posix.dirname(path), node.content.toString());
    }
    throw new ProgramError(`${name}: Too many levels of symbolic links`);
  }

  private canReach(path: string): boolean {
    if (this.user === 'root' || path === '/') return true;
    const folder = this.nodes.get(posix.dirname(path));
    return (!folder || this.allows(folder, 'execute')) && this.canReach(posix.dirname(path));
  }

  private allows(node: FileNode, action: keyof typeof permissionBits): boolean {
    if (this.user === 'root') return action !== 'execute' || (node.mode & 0o111) !== 0;
    const bits = node.owner === this.user ? node.mode >> 6 : node.mode;
    return (bits & permissionBits[action]) !== 0;
  }
}

function missing(name: string): ProgramError {
  return new ProgramError(`${name}: No such file or directory`);
}

function denied(name: string): ProgramError {
  return new ProgramError(`${name}: Permission denied`);
}
