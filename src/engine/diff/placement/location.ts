/** Checks whether a host can run a machine, and chooses the storages to use on it. */
import type { Host, Storage } from '../../../proxmox/cluster';
import type { ClusterSpec, Problem, SpecPath, Subnet } from '../../../spec/model';
import { subnetsOf } from '../../../spec/networks';
import { listInWords } from '../../../support/format';
import { drainedHosts } from '../../model/hostMaintenance';
import type { Location, UnplacedMachine } from '../../model/placement';
import { isUnlisted, placeOf } from '../../observe/files';
import type { HostFacts } from '../../observe/hosts';
import type { Observation } from '../../observe/observe';
import type { PlacementFacts } from '../../observe/placementFacts';
import { isProblem, offering, problemsWith } from '../../problems';
import { cloneRoute, findTemplate } from './cloneRoute';
import { checkImageFile } from './imageFile';
import { imageSourceOn } from './imageSource';
import { checkMtu } from './mtu';
import { checkExtraDiskStorages, chooseDiskStorage, chooseFileStorage } from './storageChoice';

const { error } = problemsWith({ code: 'placement' });

export interface PlacementInputs {
  spec: ClusterSpec;
  observed: Observation;
  placementFacts: PlacementFacts;
}

function checkBridge(
  { bridge, path }: Subnet & { path: SpecPath },
  host: string,
  { bridges }: HostFacts,
): Problem[] {
  if (bridges.includes(bridge)) return [];
  const remedy = bridges.length > 0 ? `Use ${listInWords(bridges, 'or')}, or grant` : 'Grant';
  const message = `${host} has no bridge "${bridge}" that the Proxmox user or token can see. ${remedy} SDN.Use on /sdn/zones/localnetwork/${bridge} (for a VNet, in its own zone). A new bridge is available only after you apply the host's network configuration.`;
  return [offering(error([...path, 'bridge'], message), bridge, bridges)];
}

function checkHost(
  { machine: { entry }, system }: UnplacedMachine,
  host: string,
  { architecture = 'amd64', ssh }: HostFacts,
): Problem[] {
  const { settings, origins, path } = entry;
  const problems: Problem[] = [];
  if (architecture !== settings.arch) {
    const message = `${host} is not known to be an ${settings.arch} host. Change \`arch\` or the host. Detecting a host's architecture needs Sys.Audit on /nodes.`;
    problems.push(error(origins.arch ?? path, message));
  }
  const hostSsh = problemsWith({ code: 'host-ssh' });
  if (settings.type === 'lxc' && ssh && 'fault' in ssh) {
    problems.push(
      hostSsh.error(origins.type ?? path, `Containers need root SSH to their host. ${ssh.fault}`),
    );
  }
  if (system.type === 'vm' && system.firmware && ssh && 'fault' in ssh) {
    const message = `Booting with fw_cfg needs root SSH to the hosts, unlike booting with a config drive. ${ssh.fault}`;
    problems.push(hostSsh.error(system.firmware.path, message));
  }
  return problems;
}

export function locationOn(
  host: Host,
  { machine, system }: UnplacedMachine,
  { spec, observed, placementFacts }: PlacementInputs,
): Location | Problem[] {
  const { resources, permissions } = observed;
  const { entry } = machine;
  const facts: HostFacts = placementFacts.hosts.get(host.name) ?? { bridges: [] };
  const refuse = (cause: string): Problem[] => {
    const path = entry.host ? [...entry.path, 'host'] : entry.path;
    return [
      error(path, `${host.name} cannot accept a new machine. ${cause}, or use another host.`),
    ];
  };
  if (facts.fault) return refuse(`${facts.fault} Repair that host`);
  // `machines` omits the machines that are being replaced, so prefer `recorded`.
  if (drainedHosts(observed.recorded ?? observed.machines).includes(host.name))
    return refuse('It is drained. Run `slipway host restore` for that host');
  const storages = resources.storages
    .filter((storage) => storage.host === host.name)
    .map((storage) => {
      const isBroken = isUnlisted(placeOf(storage), placementFacts.unlistedStorages);
      return { ...storage, available: storage.available && !isBroken };
    });
  const image = 'fetch' in system.image ? system.image : undefined;
  const imageFile = 'file' in system.image ? system.image.file : undefined;
  const hasImage = (storage: Storage): boolean =>
    placementFacts.images.some(
      ({ place, volid }) => place === placeOf(storage) && image?.isIn(volid),
    );

  const template =
    'template' in system.image
      ? findTemplate(system.image.template, host.name, entry, {
          templates: placementFacts.templates,
          resources,
        })
      : undefined;
  if (template && isProblem(template)) return [template];

  const fileContent = [...(system.type === 'vm' ? ['iso'] : []), ...(image ? [image.content] : [])];
  const diskStorage = chooseDiskStorage(host.name, storages, entry, {
    permissions,
    preferred: template?.storage.name,
  });
  const fileStorage = chooseFileStorage(host.name, storages, spec.proxmox.fileStorage, {
    permissions,
    content: fileContent,
    hasImage,
  });
  const problems = [
    ...checkHost({ machine, system }, host.name, facts),
    ...subnetsOf(spec, entry.settings).flatMap((subnet) => [
      ...checkBridge(subnet, host.name, facts),
      ...checkMtu(subnet, host.name, observed.preconditions.networks),
    ]),
    ...checkExtraDiskStorages(host.name, storages, entry),
    ...(imageFile
      ? checkImageFile(imageFile, host.name, storages, entry, placementFacts.images)
      : []),
    ...[diskStorage, fileStorage].filter(isProblem),
  ];
  if (problems.length > 0 || isProblem(diskStorage) || isProblem(fileStorage)) return problems;

  const clone = template && cloneRoute(template, diskStorage, entry, resources);
  if (clone && isProblem(clone)) return [clone];

  const isPrepared =
    facts.ssh !== undefined && 'kernel' in facts.ssh && facts.ssh.kernel === 'prepared';
  return {
    host,
    diskStorage,
    fileStorage,
    fileContent,
    source: image && imageSourceOn(fileStorage, image, placementFacts, permissions),
    imageFile,
    clone,
    preparesHost: system.type === 'lxc' && system.isPrivileged && !isPrepared,
  };
}
