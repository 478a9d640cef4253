import { badParameters } from '../model/apiError';
import type { PciMapping } from '../model/datacenter';
import { hashOf } from '../model/values';
import { listResources } from './resources';
import type { Call, Route } from './route';

const mappingPrivileges = ['Mapping.Use', 'Mapping.Modify', 'Mapping.Audit'];

function clusterStatus({ datacenter, apiHost }: Call): object[] {
  const { clusterName, hosts, quorate } = datacenter;
  const rows = [...hosts.values()].map((host, index) => ({
    id: `node/${host.name}`,
    type: 'node',
    name: host.name,
    nodeid: clusterName ? index + 1 : 0,
    ip: host.address,
    level: '',
    online: Number(host.online),
    local: Number(host.name === apiHost),
  }));
  if (!clusterName) return rows;
  const members = { nodes: hosts.size, version: hosts.size, quorate: Number(quorate) };
  return [{ id: 'cluster', type: 'cluster', name: clusterName, ...members }, ...rows];
}

/** Returns the VMID as a string, and does not reserve it. */
function nextId({ datacenter: { guests }, params }: Call): string {
  const asked = params.optional('vmid');
  if (asked && guests.has(Number(asked)))
    throw badParameters({ vmid: `VM ${asked} already exists` });
  let vmid = 100;
  while (guests.has(vmid)) vmid += 1;
  return asked ?? String(vmid);
}

function mappingRow({ description, hosts }: PciMapping): object {
  const map = hosts.map((host) => `id=8086:4680,iommugroup=0,node=${host},path=0000:00:02.0`);
  return { description, map, type: 'pci', digest: hashOf('sha1', map.join()) };
}

function listMappings({ datacenter, caller, params }: Call): object[] {
  const host = params.optional('check-node');
  const missing = [{ severity: 'warning', message: `No mapping for node ${host}.` }];
  return [...datacenter.pciMappings]
    .filter(([id]) => caller.may(`/mapping/pci/${id}`, ...mappingPrivileges))
    .map(([id, mapping]) => ({
      id,
      ...mappingRow(mapping),
      ...(host && { checks: mapping.hosts.includes(host) ? [] : missing }),
    }));
}

function listOtherMappings(kind: 'usb' | 'dir'): Route {
  const source = kind === 'usb' ? 'id=1a86:7523' : 'path=/srv/share';
  const handle = ({ datacenter, caller }: Call): object[] =>
    [...datacenter[`${kind}Mappings`]]
      .filter(([id]) => caller.may(`/mapping/${kind}/${id}`, ...mappingPrivileges))
      .map(([id, hosts]) => {
        return { id, description: '', map: hosts.map((host) => `node=${host},${source}`) };
      });
  return { method: 'GET', path: `/cluster/mapping/${kind}`, handle };
}

function readMapping({ datacenter, params }: Call): object {
  const mapping = datacenter.pciMappings.get(params.text('id'));
  if (!mapping) throw new Error(`mapping '${params.text('id')}' not found`);
  return mappingRow(mapping);
}

export const clusterRoutes: Route[] = [
  { method: 'GET', path: '/cluster/status', needs: ['/', 'Sys.Audit'], handle: clusterStatus },
  { method: 'GET', path: '/cluster/resources', handle: listResources },
  { method: 'GET', path: '/cluster/nextid', handle: nextId },
  { method: 'GET', path: '/cluster/mapping/pci', handle: listMappings },
  listOtherMappings('usb'),
  listOtherMappings('dir'),
  {
    method: 'GET',
    path: '/cluster/mapping/pci/{id}',
    needs: ['/mapping/pci/{id}', ...mappingPrivileges],
    handle: readMapping,
  },
];
