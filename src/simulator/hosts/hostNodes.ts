import type { FileNode } from '../guests/scripted/files';
import { notSimulated, ProgramError } from '../guests/scripted/shell/process';
import type { Datacenter } from '../model/datacenter';
import type { Guest } from '../model/guest';
import { loadContainerConfig, printContainerConfig } from './containerConfig';

const clusterFileMode = 0o640;
const configFolder = '/etc/pve/lxc';

/** The nodes of a host's file system, in which /etc/pve behaves as pmxcfs does. */
export class HostNodes extends Map<string, FileNode> {
  /** A config file keeps its exact text as written, until Proxmox next changes the config. */
  private readonly asWritten = new WeakMap<Guest, { text: string; standsFor: string }>();

  constructor(
    private readonly datacenter: Datacenter,
    private readonly host: string,
  ) {
    super();
  }

  override get(path: string): FileNode | undefined {
    const container = this.containerAt(path);
    if (!container) return super.get(path);
    const printed = printContainerConfig(container);
    const written = this.asWritten.get(container);
    const content = Buffer.from(written?.standsFor === printed ? written.text : printed);
    return { kind: 'file', content, mode: clusterFileMode, owner: 'root' };
  }

  override has(path: string): boolean {
    return this.get(path) !== undefined;
  }

  override keys(): MapIterator<string> {
    const containers = this.datacenter.guestsOn(this.host).filter(({ kind }) => kind === 'lxc');
    return [
      ...super.keys(),
      ...containers.map(({ vmid }) => `${configFolder}/${vmid}.conf`),
    ].values();
  }

  override set(path: string, node: FileNode): this {
    if (!path.startsWith('/etc/pve/') || node.kind === 'directory') return super.set(path, node);
    if (!this.datacenter.quorate) throw new ProgramError(`${path}: Permission denied`);
    const changesAttributes =
      this.has(path) && (node.mode !== clusterFileMode || node.owner !== 'root');
    if (changesAttributes || node.kind === 'link') {
      throw new ProgramError(`${path}: Operation not permitted`);
    }
    const container = this.containerAt(path);
    if (!container) return super.set(path, { ...node, mode: clusterFileMode });
    const text = node.content.toString();
    loadContainerConfig(container, text);
    this.asWritten.set(container, { text, standsFor: printContainerConfig(container) });
    return this;
  }

  override delete(path: string): boolean {
    if (this.containerAt(path)) throw notSimulated("removing a container's config");
    return super.delete(path);
  }

  private containerAt(path: string): Guest | undefined {
    const vmid = /^\/etc\/pve\/lxc\/(\d+)\.conf$/.exec(path)?.[1];
    const guest = this.datacenter.guests.get(Number(vmid));
    return guest?.kind === 'lxc' && guest.host === this.host ? guest : undefined;
  }
}
