import { findExecutable } from '../shell/execute';
import { parseFlags } from '../shell/flags';
import { notSimulated, type Program, ProgramError } from '../shell/process';
import { type Link, runningSystems, type System } from '../system';
import { parseKeepalivedConfig, type TrackedScript, type VrrpInstance } from './keepalivedConfig';

/** A VRRP instance that is not in the FAULT state. */
interface Router extends VrrpInstance {
  system: System;
  link: Link;
  source: string;
}

const serviceCheck = /^(\S*systemctl) is-active(?: --quiet| -q)? ([a-z]+)(?:\.service)?$/;

function succeeds({ command }: TrackedScript, { files, systemd }: System): boolean {
  const [, program = '', service] = serviceCheck.exec(command) ?? [];
  return findExecutable(files, program) !== undefined && systemd.isActive(`${service}.service`);
}

function routersOn(system: System): Router[] {
  return system.vrrpInstances.flatMap((instance) => {
    const link = system.links.find(({ name }) => name === instance.card);
    const source = instance.source ?? link?.addresses[0]?.address ?? '';
    let { priority } = instance;
    for (const script of instance.scripts) {
      const isWell = succeeds(script, system);
      if (!isWell && script.weight === 0) return [];
      if (isWell === script.weight > 0) priority += script.weight;
    }
    const canSend = link && system.addresses.includes(source);
    return canSend ? [{ ...instance, system, link, source, priority }] : [];
  });
}

function hears(listener: Router, speaker: Router): boolean {
  return (
    listener.routerId === speaker.routerId &&
    listener.password === speaker.password &&
    listener.link.bridge === speaker.link.bridge &&
    listener.link.vlan === speaker.link.vlan &&
    (speaker.peers.length === 0 || speaker.peers.includes(listener.source))
  );
}

/** With `nopreempt`, the router that started first keeps the virtual IP. */
function outranks(one: Router, other: Router): boolean {
  if (!one.preempts && !other.preempts) return one.system.vrrpSince < other.system.vrrpSince;
  const byAddress = one.source.localeCompare(other.source, 'en', { numeric: true });
  return (one.priority - other.priority || byAddress) > 0;
}

/** A router is master unless it hears a higher-ranked one. A wrong peer list gives two masters. */
export function vrrpAddressesOf(system: System): string[] {
  if (system.vrrpInstances.length === 0) return [];
  const others = runningSystems(system.world)
    .filter((other) => other !== system)
    .flatMap(routersOn);
  return routersOn(system)
    .filter((own) => !others.some((other) => hears(own, other) && outranks(other, own)))
    .flatMap(({ addresses }) => addresses);
}

export const keepalived: Program = (args, { system, files, service, lifetime }) => {
  const flags = parseFlags(args, ['t|config-test', 'f|use-file=']);
  function read(): VrrpInstance[] {
    const file = flags.value('use-file') ?? '/etc/keepalived/keepalived.conf';
    const instances = parseKeepalivedConfig(files.readText(file));
    for (const { card, scripts } of instances) {
      if (!system.links.some(({ name }) => name === card)) {
        throw new ProgramError(`interface ${card} doesn't exist`, 2);
      }
      const unknown = scripts.find(({ command }) => !serviceCheck.test(command));
      if (unknown) throw notSimulated(`the script '${unknown.command}'`);
    }
    return instances;
  }

  const instances = read();
  if (flags.has('config-test')) return;
  system.vrrpInstances = instances;
  system.vrrpSince = performance.now();
  if (service) service.reload = () => void (system.vrrpInstances = read());
  lifetime.addEventListener('abort', () => (system.vrrpInstances = []));
};
