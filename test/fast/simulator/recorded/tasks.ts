// Runs, in the simulator, a task like the one whose status or log was recorded.
import { addGuest, addVolume } from './state';

const image = 'https://cloud.debian.org/images/cloud/trixie/latest/debian-13-generic-amd64.qcow2';
const containerTemplate = 'local:vztmpl/debian-13-standard_13.6-1_amd64.tar.zst';

/** The programs that were stubbed for the recording caused these. They are injected. */
export const stubFailures = /post_create_hook|systemctl start|^migration problems/;

/** By the type of the task, without its `qm` or `vz`. */
function requestFor({ host, type, id }) {
  const guests = `/nodes/${host}/${type.startsWith('vz') ? 'lxc' : 'qemu'}`;
  const guest = `${guests}/${id}`;
  const storage = `/nodes/${host}/storage/local`;
  const root = { ostemplate: containerTemplate, rootfs: 'local-lvm:1', features: 'nesting=1' };
  const action = type.replace(/^(qm|vz)(?!igrate)/, '');
  const requests = {
    create: [
      'POST',
      guests,
      { vmid: id, ...(type === 'vzcreate' && { ...root, unprivileged: 1 }) },
    ],
    clone: ['POST', `${guest}/clone`, { newid: 500 }],
    config: ['POST', `${guest}/config`, { description: 'a' }],
    destroy: ['DELETE', guest, { purge: 1 }],
    resize: ['PUT', `${guest}/resize`, { disk: 'scsi0', size: '32G' }],
    qmigrate: ['POST', `${guest}/migrate`, { target: 'pve2' }],
    snapshot: ['POST', `${guest}/snapshot`, { snapname: 'two' }],
    rollback: ['POST', `${guest}/snapshot/one/rollback`, {}],
    imgcopy: ['POST', `${storage}/upload`, { upload: 'multipart a.iso' }],
    imgdel: ['DELETE', `${storage}/content/local:iso/a.iso`, {}],
    download: ['POST', `${storage}/download-url`, { content: 'import', filename: id, url: image }],
  };
  const [method, path, params] = requests[action] ?? ['POST', `${guest}/status/${action}`, {}];
  return { method, path, params };
}

/** How the task had ended when it was read: `OK`, its error, or undefined while it ran. */
export function outcomeOf({ data }) {
  if (!Array.isArray(data)) return data.exitstatus;
  return /^TASK (?:ERROR: )?(.*)/.exec(data.at(-1).t)?.[1];
}

function guestFor(simulator, { host, type, id }, outcome) {
  if (!/^\d+$/.test(id) || type.endsWith('create')) return undefined;
  const running = /stop|shutdown|reboot/.test(type) || /already running/.test(outcome);
  const kind = type.startsWith('vz') ? 'lxc' : 'qemu';
  const guest = addGuest(simulator, { host, kind, vmid: Number(id), running });
  guest.snapshots = new Map([['one', { config: { ...guest.config } }]]);
  if (type === 'qmigrate') guest.snapshots.clear();
  return guest;
}

/** Brings about the real cause of each recorded failure. Resolves to what must be released. */
async function arrangeFailure({ simulator, api }, request, guest, outcome) {
  const fail = (effect) => simulator.addFault({ path: request.path, effect });
  if (stubFailures.test(outcome)) fail({ kind: 'fail-task', message: outcome });
  if (/is locked \(snapshot\)/.test(outcome)) guest.config.lock = 'snapshot';
  if (/incomplete snapshot/.test(outcome)) guest.snapshots.get('one').config.snapstate = 'prepare';
  if (/bridge MTU/.test(outcome)) guest.config.net0 += ',mtu=9000';
  if (/shrinking/.test(outcome)) request.params.size = '1G';
  if (/qcow2 format/.test(outcome)) request.params.url = image.replace(/[^/]+$/, 'SHA512SUMS');
  if (/unable to resolve/.test(outcome)) simulator.state.host('pve1').nameservers = [];
  if (/modifying tag/.test(outcome)) {
    Object.assign(simulator.state.tagAccess, { userAllow: 'list', allowList: ['slipway'] });
    request.params.tags = 'slipway';
  }
  if (/checksum mismatch/.test(outcome)) {
    request.params.digest = (await api.get(request.path)).digest;
    fail({ kind: 'race', before: 'task', act: () => (guest.config.cores = '3') });
  }
  return /can't lock file/.test(outcome) ? simulator.holdConfigLock(guest.vmid) : undefined;
}

/** Resolves to the UPID, and to the function that lets the task end. */
export async function startLike(proxmox, { path, reply }, send) {
  const { simulator } = proxmox;
  const [, host, , , , type, id] = path.split('/')[4].split(':');
  const outcome = outcomeOf(reply);
  const request = requestFor({ host, type, id });
  const guest = guestFor(simulator, { host, type, id }, outcome);
  for (const volid of ['local:iso/a.iso', containerTemplate]) addVolume(simulator, host, volid);

  let release = await arrangeFailure(proxmox, request, guest, outcome);
  if (outcome === undefined) {
    const until = new Promise((resolve) => (release = resolve));
    simulator.addFault({ path: request.path, effect: { kind: 'hold-task', until } });
  }
  const { data: upid, reason } = await send(request);
  if (!upid) throw new Error(`${request.method} ${request.path}: ${reason}`);
  if (outcome !== undefined) await simulator.state.tasks.find(upid).finished;
  return { upid, release };
}
