// Puts the simulator into the state that a recorded exchange met.
const GiB = 1024 ** 3;
const fileContent = ['images', 'iso', 'vztmpl', 'backup', 'import'];
const storages = {
  local: { type: 'dir', content: fileContent.slice(1), options: { path: '/var/lib/vz' } },
  'local-lvm': { type: 'lvmthin', content: ['images', 'rootdir'], options: { vgname: 'pve' } },
  files: { type: 'dir', content: ['images'], options: { path: '/srv/files' } },
  shared: { type: 'nfs', content: fileContent },
};

/** The storage of each template of the recording. */
const templates = { 9000: 'local-lvm', 9002: 'files', 9004: 'shared' };

/** Three hosts with the recording's storages, and no guests. */
export async function reset(simulator) {
  const { state } = simulator;
  for (const map of [state.guests, state.storages, state.pools]) map.clear();
  for (const [id, settings] of Object.entries(storages)) {
    state.addStorage({ id, capacityBytes: 1000 * GiB, ...structuredClone(settings) });
  }
  for (const host of state.hosts.values()) {
    const interfaces = { vmbr1: { vlanAware: false } };
    Object.assign(host, { nameservers: ['192.0.2.1'], interfaces, bootsFromBios: true });
    await simulator.setHostOnline(host.name, true);
  }
  state.tagAccess.userAllow = 'free';
  simulator.setQuorum(true);
}

export function addVolume({ state }, host, volid) {
  const [storage, name] = volid.split(':');
  const content = name.split('/')[0];
  const format = content === 'import' ? name.split('.').at(-1) : content;
  state.storage(storage).put(host, name, { content, format, sizeBytes: GiB, usedBytes: 1 });
}

export function addGuest(simulator, { host, kind, vmid, running = false }) {
  const storage = templates[vmid];
  const config = storage ? { template: '1' } : {};
  return simulator.addGuest({ host, kind, vmid, running, storage, config, name: 'a', diskGiB: 3 });
}

function guestInPath(path) {
  const [, host, kind, vmid] = /^\/nodes\/(\w+)\/(qemu|lxc)\/(\d+)/.exec(path) ?? [];
  return vmid && { host, kind, vmid: Number(vmid) };
}

function wasRunning({ path, params, reason, reply }) {
  if (/not running/.test(reason)) return false;
  if (path.endsWith('/snapshot')) return reply.data.at(-1).running === 1;
  return /agent|stop$|shutdown$|reboot$/.test(path) || params.online === '1';
}

function arrangeSnapshots(guest, rows) {
  const snapshots = rows.filter(({ name }) => name !== 'current');
  guest.snapshots = new Map(
    snapshots.map(({ name, snapstate }) => [name, { config: { snapstate } }]),
  );
  guest.config.parent = rows.find(({ name }) => name === 'current').parent;
}

function arrangeGuest(simulator, exchange) {
  const { method, path, reason, reply } = exchange;
  const place = guestInPath(path);
  if (!place || /does not exist/.test(reason)) return;
  const guest = addGuest(simulator, { ...place, running: wasRunning(exchange) });
  const lock = /is locked \((\w+)\)/.exec(reason)?.[1];
  if (lock) guest.config.lock = lock;
  if (method !== 'GET' || !reply.data) return;
  if (path.endsWith('/current')) guest.config.tags = reply.data.tags;
  if (path.endsWith('/snapshot')) arrangeSnapshots(guest, reply.data);
  if (path.endsWith('/config')) {
    const keys = Object.entries(reply.data).filter(([key]) => key !== 'digest');
    guest.config = Object.fromEntries(keys.map(([key, value]) => [key, String(value)]));
  }
}

/** Some recordings had one host. Returns the function that brings the others back. */
function keepHosts({ state: { hosts } }, names) {
  const all = [...hosts.values()];
  for (const { name } of all) if (!names.includes(name)) hosts.delete(name);
  return () => all.forEach((host) => hosts.set(host.name, host));
}

async function arrangeResources(simulator, rows) {
  const { state } = simulator;
  const ofType = (...types) => rows.filter(({ type }) => types.includes(type));
  const add = ({ vmid, type: kind, node: host, status, pool, tags, lock }) => {
    const guest = addGuest(simulator, { host, kind, vmid, running: status === 'running' });
    Object.assign(guest, { pool }).config = { ...guest.config, tags, lock };
  };
  for (const { pool } of ofType('pool')) state.pools.set(pool, { storages: new Set() });
  for (const { node, status } of ofType('node')) {
    await simulator.setHostOnline(node, status === 'online', { justNow: true });
  }
  const guests = ofType('qemu', 'lxc');
  guests.filter(({ status }) => status !== 'unknown').forEach(add);
  // pvestatd has not seen the others yet.
  const thaw = simulator.freezeResourceList();
  guests.filter(({ status }) => status === 'unknown').forEach(add);
  for (const id of state.storages.keys()) {
    if (!rows.some(({ storage }) => storage === id)) state.storages.delete(id);
  }
  const restoreHosts = keepHosts(
    simulator,
    ofType('node').map(({ node }) => node),
  );
  return () => [thaw(), restoreHosts()];
}

/** What an error needs, beyond the guest in its path. */
async function arrangeError(simulator, { method, path, params, reason }) {
  const host = path.split('/')[2];
  const fail = (effect) => simulator.addFault({ method, path, effect });
  if (/already exists on node/.test(reason)) {
    addGuest(simulator, { host, kind: path.split('/')[3], vmid: Number(params.vmid) });
  }
  if (/no quorum/.test(reason)) simulator.setQuorum(false);
  if (/name resolution/.test(reason)) simulator.state.host('pve1').nameservers = [];
  if (reason === 'No route to host') await simulator.setHostOnline(host, false);
  if (reason === 'Connection timed out') {
    fail({ kind: 'status', status: 595, when: 'before', message: reason });
  }
  if (reason === 'user name not set') fail({ kind: 'no-user' });
  if (/no worker upid/.test(reason)) fail({ kind: 'no-worker' });
}

async function arrangeAccounts({ admin, simulator }, { method, path, params, reply }) {
  const [, , collection, id] = path.split('/');
  const user = collection === 'users' ? id : params.users;
  const role = collection === 'roles' ? id : params.roles;
  if (user) simulator.addUser(user);
  if (role) await admin.call('POST', '/access/roles', { roleid: role });
  if (method === 'GET' && path === '/access/users') {
    for (const { userid, comment, email } of reply.data) {
      simulator.addUser(userid, { comment, email });
    }
  }
  if (path !== '/access/ticket') return undefined;
  const { username, password } = params;
  simulator.addUser(username, { password, grants: [{ role: 'Administrator' }] });
  return keepHosts(simulator, ['pve1']);
}

/** Resolves to the function that undoes what `reset` does not, if there is any such thing. */
export async function arrange(proxmox, exchange) {
  const { simulator } = proxmox;
  const { path, params, reply } = exchange;
  if (path === '/cluster/resources') return arrangeResources(simulator, reply.data);
  if (path.startsWith('/access/')) return arrangeAccounts(proxmox, exchange);
  const named = [path, ...Object.values(params)].join(' ');
  for (const [volid] of named.matchAll(/local:(iso|import|vztmpl)\/[\w.-]+/g)) {
    addVolume(simulator, path.split('/')[2], volid);
  }
  if (params.pool) simulator.state.pools.set(params.pool, { storages: new Set() });
  if (path.endsWith('/shared/content') && exchange.method === 'GET') {
    addGuest(simulator, { host: 'pve1', kind: 'qemu', vmid: reply.data[0].vmid });
  }
  arrangeGuest(simulator, exchange);
  return arrangeError(simulator, exchange);
}
