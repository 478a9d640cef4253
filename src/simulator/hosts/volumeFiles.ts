/** How a host's shell sees the files on its storages. */
import { ProgramError, withSubcommands, type Program } from '../guests/scripted/shell/process';
import type { Datacenter } from '../model/datacenter';
import type { Storage } from '../model/storage';
import { splitVolumeId } from '../model/volumes';

export function pvesmOf(datacenter: Datacenter): Program {
  return withSubcommands({
    path([volid = ''], { stdout }) {
      const parts = splitVolumeId(volid);
      if (!parts) throw new ProgramError(`unable to parse volume ID '${volid}'`, 255);
      stdout(`${datacenter.storage(parts.storageId).pathOf(parts.name)}\n`);
    },
  });
}

function nameAt(storage: Storage, content: string, path: string): string | undefined {
  const name = `${content}/${path.split('/').at(-1)}`;
  return storage.holdsFiles && storage.pathOf(name) === path ? name : undefined;
}

/** Moves a file from a storage's ISO folder to its import folder. Other moves go to `mv`. */
export function movingVolumes(datacenter: Datacenter, host: string, mv: Program): Program {
  return (args, process) => {
    const [from = '', to = ''] = args;
    for (const storage of datacenter.storages.values()) {
      const volume = storage.find(host, `${storage.id}:${nameAt(storage, 'iso', from)}`);
      const name = nameAt(storage, 'import', to);
      if (!volume?.bytes || !name) continue;
      if (volume.bytes.toString('latin1', 0, 3) !== 'QFI')
        throw new ProgramError('only a move of a qcow2 file is simulated');
      const virtualSizeBytes = Number(volume.bytes.readBigUInt64BE(24));
      storage.remove(host, volume.volid);
      storage.put(host, name, { ...volume, content: 'import', format: 'qcow2', virtualSizeBytes });
      return;
    }
    return mv(args, process);
  };
}
