import type { PveVersion } from '../access/roles';
import { accessRoutes } from './access';
import { certificateRoutes } from './certificates';
import { clusterRoutes } from './cluster';
import { consoleRoutes } from './consoles';
import { contentRoutes } from './content';
import { destroyRoutes } from './destroy';
import { firewallRoutes } from './firewall';
import { guestViewRoutes } from './guestViews';
import { aclRoutes } from './identity/acl';
import { roleRoutes } from './identity/roles';
import { userRoutes } from './identity/users';
import { backupJobRoutes } from './jobs/backup';
import { haResourceRoutes } from './jobs/haResources';
import { haRuleRoutes } from './jobs/haRules';
import { replicationRoutes } from './jobs/replication';
import { applianceRoutes } from './lxc/appliances';
import { containerConfigRoute } from './lxc/config';
import { createContainerRoute } from './lxc/create';
import { migrationRoutes } from './migration/routes';
import { networkRoutes } from './network';
import { nodeRoutes } from './nodes';
import { poolRoutes } from './pools';
import { powerRoutes } from './power';
import { agentRoutes } from './qemu/agent';
import { cloneRoute } from './qemu/clone';
import { configRoutes } from './qemu/config';
import { cpuModelsRoute } from './qemu/cpuModels';
import { createRoute } from './qemu/create';
import { vzdumpRoutes } from './qemu/vzdump';
import { resizeRoutes } from './resize';
import type { Route } from './route';
import { snapshotRoutes } from './snapshots';
import { storageRoutes } from './storages';
import { optionsRoute } from './tags';
import { taskRoutes } from './tasks';
import { transferRoutes } from './transfers';

/** Writes through these routes take a lock of the cluster file system, which needs quorum. */
function underLock(lock: string, routes: Route[]): Route[] {
  return routes.map((route) => ({
    ...route,
    handle(call) {
      if (route.method !== 'GET') call.datacenter.requireClusterLock(lock);
      return route.handle(call);
    },
  }));
}

export function allRoutes(pve: PveVersion): Route[] {
  return [
    ...accessRoutes,
    ...underLock('file-user_cfg', [...userRoutes, ...roleRoutes, ...aclRoutes, ...poolRoutes]),
    ...underLock('file-storage_cfg', storageRoutes),
    ...underLock('file-jobs_cfg', backupJobRoutes),
    ...underLock('file-replication_cfg', replicationRoutes(pve)),
    ...underLock('domain-ha', [...haResourceRoutes, ...haRuleRoutes(pve)]),
    ...firewallRoutes,
    ...clusterRoutes,
    optionsRoute,
    ...nodeRoutes,
    ...networkRoutes,
    cpuModelsRoute,
    ...certificateRoutes,
    ...taskRoutes,
    ...contentRoutes,
    ...transferRoutes,
    ...guestViewRoutes,
    ...powerRoutes,
    ...destroyRoutes,
    ...consoleRoutes,
    ...snapshotRoutes,
    ...migrationRoutes(pve),
    ...applianceRoutes,
    createContainerRoute,
    containerConfigRoute,
    createRoute,
    cloneRoute,
    ...vzdumpRoutes,
    ...configRoutes,
    ...resizeRoutes,
    ...agentRoutes(pve),
  ];
}
