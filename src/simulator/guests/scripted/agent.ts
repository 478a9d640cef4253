import type { GuestAgent } from '../backend';
import { interfacesOf } from './network';
import { executeAndCollect } from './shell/execute';
import { type Program, ProgramError } from './shell/process';
import type { System } from './system';

export const agentUnit = 'qemu-guest-agent.service';

export const qemuGa: Program = (_args, { system }) => {
  if (system.guest.hasAgentDevice) return;
  throw new ProgramError("error opening channel '/dev/virtio-ports/org.qemu.guest_agent.0'");
};

/** On Talos the agent runs in a container, with no shell and none of the machine's files. */
function talosAgentOf(system: System): GuestAgent {
  return {
    interfaces: async () => interfacesOf(system),
    exec: () =>
      Promise.reject(new Error('Failed to execute child process (No such file or directory)')),
    readFile: async () => undefined,
  };
}

export function agentOf(system: System): GuestAgent | undefined {
  if (system.runsTalosAgent) return talosAgentOf(system);
  if (!system.systemd.isActive(agentUnit)) return undefined;
  return {
    interfaces: async () => interfacesOf(system),
    exec: (command, input) => executeAndCollect(command, system.process(), input),
    async readFile(path) {
      const node = system.files.stat(path);
      return node?.kind === 'file' ? node.content : undefined;
    },
  };
}
