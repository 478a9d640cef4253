import type { PveVersion } from '../access/roles';
import { accessRoutes } from './access';
import { certificateRoutes } from './certificates';
import { clusterRoutes } from './cluster';
import { consoleRoutes } from './consoles';
import { contentRoutes } from './content';
import { destroyRoutes } from './destroy';
import { guestViewRoutes } from './guestViews';
import { aclRoutes } from './identity/acl';
import { roleRoutes } from './identity/roles';
import { userRoutes } from './identity/users';
import { applianceRoutes } from './lxc/appliances';
import { containerConfigRoute } from './lxc/config';
import { createContainerRoute } from './lxc/create';
import { migrationRoutes } from './migration/routes';
import { nodeRoutes } from './nodes';
import { poolRoutes } from './pools';
import { powerRoutes } from './power';
import { agentRoutes } from './qemu/agent';
import { cloneRoute } from './qemu/clone';
import { configRoutes } from './qemu/config';
import { createRoute } from './qemu/create';
import { resizeRoutes } from './resize';
import type { Route } from './route';
import { snapshotRoutes } from './snapshots';
import { storageRoutes } from './storages';
import { optionsRoute } from './tags';
import { taskRoutes } from './tasks';
import { transferRoutes } from './transfers';

export function allRoutes(pve: PveVersion): Route[] {
  return [
    ...accessRoutes,
    ...userRoutes,
    ...roleRoutes,
    ...aclRoutes,
    ...clusterRoutes,
    optionsRoute,
    ...nodeRoutes,
    ...certificateRoutes,
    ...taskRoutes,
    ...poolRoutes,
    ...storageRoutes,
    ...contentRoutes,
    ...transferRoutes,
    ...guestViewRoutes,
    ...powerRoutes,
    ...destroyRoutes,
    ...consoleRoutes,
    ...snapshotRoutes,
    ...migrationRoutes,
    ...applianceRoutes,
    createContainerRoute,
    containerConfigRoute,
    createRoute,
    cloneRoute,
    ...configRoutes,
    ...resizeRoutes,
    ...agentRoutes(pve),
  ];
}
