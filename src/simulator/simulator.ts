import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Accounts, root } from './access/accounts';
import { Logins } from './access/logins';
import { createAuthority } from './certificates';
import { Clock } from './clock';
import { Consoles } from './consoles/consoles';
import { Controls } from './controls';
import { buildLayout, firstHost } from './demo/layout';
import { createGuestProxy } from './guestProxy';
import { createScriptedGuests } from './guests/scripted/backend';
import { openHostAccess, type HostAccessEnvironment } from './hosts/access';
import { HostMachines } from './hosts/machine';
import { ApiListeners } from './http/apiListeners';
import { ApiServer } from './http/apiServer';
import { Dispatcher } from './http/dispatch';
import { listen } from './http/listen';
import { RouteTable } from './http/routeTable';
import { internet as simulatedInternet } from './internet';
import { createMirror, withMirror } from './mirror';
import { Cleanups } from './model/cleanups';
import { Datacenter } from './model/datacenter';
import { HaManager } from './model/haManager';
import { Hypervisor } from './model/hypervisor';
import { StatusDaemon } from './model/statusDaemon';
import { settingsFrom, type SimulatorOptions } from './options';
import { allRoutes } from './routes/allRoutes';
import { loadPublishedSchema } from './schema/published';
import { writeStandIns } from './tools/standIns';

export type { SimulatorOptions };

/** The environment variables that another program needs to use the simulator. */
export type SimulatorEnvironment = HostAccessEnvironment & {
  PROXMOX_VE_ENDPOINT: string;
  PROXMOX_VE_API_TOKEN: string;
  PROXMOX_VE_FINGERPRINT: string;
  SLIPWAY_GUEST_PROXY: string;
  SLIPWAY_MIRROR: string;
  SLIPWAY_TOOLS: string;
};

export interface Simulator extends Controls {
  env: SimulatorEnvironment;
  /** The username and password of the user who owns the token in `env`. */
  login: { username: string; password: string };
  rootLogin: { username: string; password: string };
  /** The cluster's private CA, in PEM. The server does not send it. */
  caCertificate: string;
  /** Whether requests are checked against the published schema. */
  checksSchema: boolean;
  close(): Promise<void>;
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const settings = settingsFrom(options);
  const { pve, listenAddress, schemaFolder } = settings;
  const schema = schemaFolder ? await loadPublishedSchema(schemaFolder, pve) : undefined;
  const clock = new Clock(settings.timeScale);
  const datacenter = new Datacenter(pve, firstHost, clock);
  buildLayout(datacenter, settings);

  const accounts = new Accounts(datacenter);
  const grants = [{ role: 'Provisioner' }];
  const login = accounts.addUser('slipway@pve', { grants });
  const token = accounts.addToken(`${login.username}!demo`, { grants });

  const origin = options.internet ?? simulatedInternet;
  const mirror = await listen(createMirror(origin), 'http', listenAddress);
  const internet = withMirror(origin, mirror.url);
  const backend = options.backend ?? createScriptedGuests({ clock, internet });
  const hypervisor = new Hypervisor(datacenter, backend);
  const statusDaemon = new StatusDaemon(datacenter, clock, settings.staleReads);
  const logins = new Logins(accounts, pve);
  const hardware = { datacenter, hypervisor, clock, internet };
  const machines = new HostMachines(hardware);
  const consoles = new Consoles(pve);
  const cleanups = new Cleanups(datacenter, hypervisor, clock);
  const haManager = new HaManager(datacenter, hypervisor, clock);
  const daemons = { statusDaemon, cleanups, haManager };
  const services = { ...hardware, ...daemons, accounts, logins, machines, consoles };

  const dispatcher = new Dispatcher(services, new RouteTable(allRoutes(pve)), schema);
  const apiServer = new ApiServer(services, dispatcher);
  const authority = await createAuthority('CN=Simulated Proxmox VE, O=PVE Cluster Manager CA');
  const api = new ApiListeners(datacenter, authority, apiServer);
  const endpoint = await api.start(settings);
  const guestProxy = createGuestProxy((address, port) => hypervisor.dial(address, port));
  const proxy = await listen(guestProxy, 'http', listenAddress);

  const folder = await mkdtemp(join(tmpdir(), 'slipway-simulator-'));
  const hostAccess = await openHostAccess(services, listenAddress, folder);
  const tools = await writeStandIns(join(folder, 'tools'));

  return Object.assign(new Controls(services, apiServer, api, dispatcher.violations), {
    env: {
      PROXMOX_VE_ENDPOINT: endpoint,
      PROXMOX_VE_API_TOKEN: token,
      PROXMOX_VE_FINGERPRINT: datacenter.host(firstHost).fingerprint,
      SLIPWAY_GUEST_PROXY: proxy.url,
      SLIPWAY_MIRROR: mirror.url,
      SLIPWAY_TOOLS: tools,
      ...hostAccess.env,
    },
    login,
    rootLogin: accounts.addUser(root),
    caCertificate: authority.cert,
    checksSchema: schema !== undefined,
    async close() {
      statusDaemon.close();
      await Promise.all([api.closeAll(), proxy.close(), mirror.close(), hostAccess.close()]);
      await backend.close();
      clock.close();
      await rm(folder, { recursive: true, force: true });
    },
  });
}
