import type { Clock } from '../../clock';
import type { Internet } from '../../internet';
import type { GuestBackend } from '../backend';
import { addLocalVolume, type LocalClaim } from '../kubeApi/volumes';
import { agentOf } from './agent';
import { addFirewall } from './daemons/firewall';
import type { Zone } from './daemons/nameServer';
import { addBalancer, addDatabase, type ExternalBalancer } from './daemons/outsiders';
import { DhcpServer } from './dhcp';
import { changeCards } from './cards';
import { plugDisk } from './disks';
import { snapshotOf } from './diskSnapshot';
import { Faults, type Fault } from './faults';
import { Guest } from './guest';
import { holderOf, interfacesOf, listenerOn } from './network';
import { ageCertificates } from './nodes/certificateFiles';
import type { Membership } from './nodes/membership';
import { publishPackage } from './packages';
import { announceShutdown, powerOff, powerOn } from './power';
import { programs } from './programs/table';
import { executeAndCollect } from './shell/execute';
import { socketPair } from './socketPair';
import type { System, World } from './system';
import { refusesShutdown } from './talos/shutdown';

/** Guests simulated in this process, with methods for tests to inspect them and inject faults. */
export interface ScriptedGuests extends GuestBackend {
  /** Finds a guest by its Proxmox name. See its `files`, `commands`, `packages` and `system`. */
  guest(name: string): Guest;
  dhcp: DhcpServer;
  /** The DNS records of the firewall on the second bridge. */
  firewallZone: Zone;
  /** Adds the user's own TCP load balancer. Returns a function that removes it. */
  addBalancer(balancer: ExternalBalancer): () => void;
  /** Adds the user's own PostgreSQL server at this URL. Returns a function that removes it. */
  addDatabase(url: string): () => void;
  /** Adds a claim, and the volume that k3s's local-path provisioner creates on this machine. */
  addLocalVolume(machine: string, claim: LocalClaim): void;
  /** Acts like `kubectl delete node`. Throws if the machine is not in a cluster. */
  deleteNode(machine: string): void;
  /** Ages a k3s or kubeadm node's certificates. `kubelet` includes the kubelet's rotating one. */
  ageCertificates(machine: string, age: { days: number; kubelet?: boolean }): Promise<void>;
  /** Adds a newer version of a package to Debian's archive. */
  publishPackage(name: string, version: string): void;
  /** Returns a function that removes the fault. */
  failCommand(fault: Fault): () => void;
}

function connectionError(code: string, address: string, port: number): Error {
  return Object.assign(new Error(`connect ${code} ${address}:${port}`), { code });
}

export function createScriptedGuests(options: {
  clock: Clock;
  internet: Internet;
}): ScriptedGuests {
  const guests = new Map<number, Guest>();
  const world: World = {
    ...options,
    guests,
    programs,
    faults: new Faults(),
    dhcp: new DhcpServer(),
  };

  function running(vmid: number): System {
    const system = guests.get(vmid)?.system;
    if (!system) throw new Error(`Guest ${vmid} is not running.`);
    return system;
  }

  function named(name: string): Guest {
    const guest = [...guests.values()].find(({ hardware }) => hardware.name === name);
    if (!guest) throw new Error(`No guest named ${name} has been started.`);
    return guest;
  }

  function membershipOf(name: string): Membership {
    const { membership } = named(name);
    if (!membership) throw new Error(`${name} is in no cluster.`);
    return membership;
  }

  return {
    async start(hardware) {
      const guest = guests.get(hardware.vmid) ?? new Guest(hardware);
      guests.set(hardware.vmid, guest);
      powerOff(guest);
      guest.hardware = hardware;
      const system = powerOn(guest, world);
      if (system.isCatchingUp) await system.booted;
    },

    refusesShutdown(vmid) {
      const system = guests.get(vmid)?.system;
      return system !== undefined && refusesShutdown(system);
    },

    async stop(vmid, how) {
      const guest = guests.get(vmid);
      if (how === 'shutdown' && guest?.system) announceShutdown(guest.system, 'Power Off');
      powerOff(guest);
    },

    async destroy(vmid) {
      powerOff(guests.get(vmid));
      guests.delete(vmid);
    },

    async changeMedia(vmid, cdroms) {
      const guest = guests.get(vmid);
      if (guest) guest.hardware = { ...guest.hardware, cdroms };
    },

    growDisk(vmid, slot, drive) {
      const guest = guests.get(vmid);
      if (!guest) return;
      guest.hardware = { ...guest.hardware, config: { ...guest.hardware.config, [slot]: drive } };
    },

    plugDisk: (vmid, slot, drive) => plugDisk(guests.get(vmid), slot, drive),

    changeCards: async (vmid, change) => changeCards(guests.get(vmid), change),

    takeSnapshot(vmid, name) {
      const guest = guests.get(vmid);
      guest?.snapshots.set(name, snapshotOf(guest));
    },

    rollBack(vmid, name) {
      // A guest has no snapshot here if the snapshot was taken before its first start.
      guests.get(vmid)?.snapshots.get(name)?.();
    },

    async dial(address, port) {
      const system = holderOf(world, address);
      const listener =
        world.outsiders?.get(`${address}:${port}`) ?? listenerOn(system, address, port);
      if (!listener) throw connectionError(system ? 'ECONNREFUSED' : 'EHOSTUNREACH', address, port);
      const [ours, theirs] = socketPair();
      listener.accept(ours);
      return theirs;
    },

    openConsole: async (vmid) => running(vmid).console.open(),
    containerInterfaces: async (vmid) => interfacesOf(running(vmid)),
    execInContainer: async (vmid, command, input) =>
      executeAndCollect(command, running(vmid).process(), input),

    async agent(vmid) {
      const system = guests.get(vmid)?.system;
      return system && agentOf(system);
    },

    async close() {
      guests.forEach(powerOff);
    },

    addLocalVolume(machine, claim) {
      const { cluster, name } = membershipOf(machine);
      addLocalVolume(cluster, name, claim);
    },

    deleteNode(machine) {
      const { cluster, name } = membershipOf(machine);
      const node = cluster.get('Node', name);
      if (node) cluster.delete(node);
    },

    guest: named,
    dhcp: world.dhcp,
    firewallZone: addFirewall(world),
    addBalancer: (balancer) => addBalancer(world, balancer),
    addDatabase: (url) => addDatabase(world, url),
    ageCertificates: (machine, age) => ageCertificates(named(machine), age),
    publishPackage: (name, version) => publishPackage(world, name, version),
    failCommand: (fault) => world.faults.add(fault),
  };
}
