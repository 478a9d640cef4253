import { badParameters } from '../model/apiError';
import type { Datacenter } from '../model/datacenter';
import type { Storage } from '../model/storage';
import { hashOf, splitList } from '../model/values';
import type { Call, Route } from './route';

export const storageReaders = ['Datastore.Audit', 'Datastore.AllocateSpace'];

function visibleStorages({ datacenter, caller }: Call): Storage[] {
  const storages = [...datacenter.storages.values()];
  return storages.filter(({ id }) => caller.may(`/storage/${id}`, ...storageReaders));
}

function settingsOf(storage: Storage): object {
  const { disable, sparse, ...options } = storage.options;
  return {
    ...options,
    storage: storage.id,
    type: storage.type,
    content: storage.content.join(','),
    nodes: storage.hosts?.join(','),
    shared: storage.shared ? 1 : undefined,
    disable: disable === '1' ? 1 : undefined,
    sparse: sparse && Number(sparse),
  };
}

/** One digest covers the whole of storage.cfg. */
function digestOf({ storages }: Datacenter): string {
  return hashOf('sha1', JSON.stringify([...storages.values()].map(settingsOf)));
}

function configOf({ datacenter }: Call, storage: Storage): object {
  return { ...settingsOf(storage), digest: digestOf(datacenter) };
}

function listConfigs(call: Call): object[] {
  return visibleStorages(call)
    .filter(({ type }) => (call.params.optional('type') ?? type) === type)
    .map((storage) => configOf(call, storage));
}

function updateConfig({ datacenter, params }: Call): object {
  const refuse = (why: string): Error => new Error(`update storage failed: ${why}`);
  const storage = datacenter.storages.get(params.text('storage'));
  if (!storage) throw refuse(`storage '${params.text('storage')}' does not exist`);
  if ((params.optional('digest') ?? digestOf(datacenter)) !== digestOf(datacenter)) {
    throw refuse('detected modified configuration - file changed by other user? Try again.');
  }
  const { content, nodes, ...options } = params.except('storage', 'digest', 'delete');
  const impossible = splitList(content).find((type) => !storage.possibleContent.includes(type));
  if (impossible) throw refuse(`storage does not support content type '${impossible}'`);

  // The new content list replaces the old list; the two are not merged.
  if (content !== undefined) storage.content = [...new Set(splitList(content))];
  if (nodes !== undefined) storage.hosts = nodes ? splitList(nodes) : undefined;
  Object.assign(storage.options, options);
  for (const key of splitList(params.optional('delete'))) {
    if (key === 'nodes') storage.hosts = undefined;
    delete storage.options[key];
  }
  return { storage: storage.id, type: storage.type };
}

function statusOf(storage: Storage, host: string): object {
  const enabled = storage.isEnabledOn(host);
  const total = enabled ? storage.capacityBytes : 0;
  const used = enabled ? storage.usedBytes(host) : 0;
  return {
    type: storage.type,
    content: storage.content.join(','),
    shared: Number(storage.shared),
    enabled: Number(enabled),
    active: Number(enabled),
    total,
    used,
    avail: Math.max(total - used, 0),
    used_fraction: enabled ? used / total : undefined,
  };
}

function namedStorage({ datacenter, params }: Call): Storage {
  const storage = datacenter.storages.get(params.text('storage'));
  if (!storage) throw badParameters({ storage: 'No such storage.' });
  return storage;
}

/** Unless `content` is given, a storage that this host lacks is still listed, with `enabled: 0`. */
function listOnHost(call: Call): object[] {
  const { params, host } = call;
  const onlyId = params.optional('storage') && namedStorage(call).id;
  const content = splitList(params.optional('content'));
  const offers = (storage: Storage): boolean =>
    storage.isEnabledOn(host) && content.some((type) => storage.content.includes(type));
  const target = params.optional('target') ?? host;
  return visibleStorages(call)
    .filter((storage) => (onlyId ?? storage.id) === storage.id)
    .filter((storage) => !content.length || offers(storage))
    .filter((storage) => !params.flag('enabled') || storage.options.disable !== '1')
    .filter((storage) => target === host || (storage.shared && storage.isEnabledOn(target)))
    .map((storage) => ({ storage: storage.id, ...statusOf(storage, host) }));
}

export const storageRoutes: Route[] = [
  { method: 'GET', path: '/storage', handle: listConfigs },
  {
    method: 'GET',
    path: '/storage/{storage}',
    needs: ['/storage/{storage}', 'Datastore.Allocate'],
    handle: (call) => configOf(call, call.datacenter.storage(call.params.text('storage'))),
  },
  {
    method: 'PUT',
    path: '/storage/{storage}',
    needs: ['/storage', 'Datastore.Allocate'],
    handle: updateConfig,
  },
  { method: 'GET', path: '/nodes/{node}/storage', handle: listOnHost },
  {
    method: 'GET',
    path: '/nodes/{node}/storage/{storage}/status',
    needs: ['/storage/{storage}', ...storageReaders],
    handle: (call) => statusOf(namedStorage(call), call.host),
  },
];
