import type { Files } from '../guests/scripted/files';
import { parseFlags } from '../guests/scripted/shell/flags';
import { ProgramError, type Program } from '../guests/scripted/shell/process';

const knownModule = new RegExp(
  '^(overlay|br_netfilter|vxlan|wireguard|tun|fuse|dummy|rbd|iscsi_tcp|nf_(conntrack|nat|tables)|' +
    'ip_vs(_(rr|wrr|sh|lc))?|ip_set|ip6?_tables|ip6?table_(filter|nat|mangle|raw)|xt_\\w+)$',
);

const defaultSettings = {
  'fs/inotify/max_user_instances': 65536,
  'fs/inotify/max_user_watches': 4194304,
  'kernel/keys/maxkeys': 2000,
  'kernel/keys/root_maxbytes': 25000000,
  'kernel/keys/root_maxkeys': 1000000,
  'kernel/panic': 0,
  'kernel/panic_on_oops': 0,
  'net/ipv4/ip_forward': 0,
  'net/ipv4/ip_nonlocal_bind': 0,
  'net/ipv4/conf/all/forwarding': 0,
  'net/ipv6/conf/all/forwarding': 0,
  'net/netfilter/nf_conntrack_max': 262144,
  'vm/max_map_count': 262144,
  'vm/overcommit_memory': 0,
  'vm/panic_on_oom': 0,
  'vm/swappiness': 60,
};

/** Resets the kernel to its state at boot: no simulated modules loaded, and default sysctls. */
export function resetKernel(files: Files, modules: Set<string>): void {
  modules.clear();
  for (const folder of ['/proc', '/sys']) files.remove(folder);
  files.put('/proc/modules', '');
  for (const [name, value] of Object.entries(defaultSettings)) {
    files.put(`/proc/sys/${name}`, `${value}\n`);
  }
}

function load(files: Files, modules: Set<string>, name: string): void {
  if (modules.has(name)) return;
  modules.add(name);
  files.append('/proc/modules', `${name} 32768 0 - Live 0x0000000000000000\n`);
  files.makeFolders(`/sys/module/${name}`);
  if (name !== 'br_netfilter') return;
  for (const tables of ['arptables', 'iptables', 'ip6tables']) {
    files.put(`/proc/sys/net/bridge/bridge-nf-call-${tables}`, '1\n');
  }
}

export function modprobeInto(modules: Set<string>): Program {
  return (args, { files }) => {
    const flags = parseFlags(args, ['a|all']);
    // Without -a, the arguments after the first name are that module's parameters.
    const asked = flags.has('all') ? flags.operands : flags.operands.slice(0, 1);
    const names = asked.map((name) => name.replaceAll('-', '_'));
    for (const name of names) if (knownModule.test(name)) load(files, modules, name);
    const unknown = names.find((name) => !modules.has(name));
    if (unknown) throw new ProgramError(`FATAL: Module ${unknown} not found`);
  };
}
