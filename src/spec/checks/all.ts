import type { Problem } from '../model';
import { checkAddons } from './addons';
import { checkBackup } from './backup';
import * as cluster from './cluster';
import type { Check, CheckContext } from './context';
import { checkIpv6 } from './ipv6';
import { checkMachines, checkWrittenSettings } from './machines';
import { checkMirrors } from './mirrors';
import { checkCidrs, checkMetallb, checkStaticAddresses, checkSubnets } from './network';
import { checkNetworks } from './networks';
import { checkDuplicates, checkLookalikes, checkPools } from './pools';
import { checkRawConfigs } from './rawConfigs';
import { checkVmOptions } from './vmOptions';

const CHECKS: Check[] = [
  cluster.checkVersions,
  cluster.checkDistribution,
  cluster.checkApi,
  cluster.checkDatastore,
  cluster.checkReferences,
  checkBackup,
  checkPools,
  checkDuplicates,
  checkLookalikes,
  checkWrittenSettings,
  checkMachines,
  checkVmOptions,
  checkStaticAddresses,
  checkSubnets,
  checkNetworks,
  checkCidrs,
  checkIpv6,
  checkMetallb,
  checkAddons,
  checkMirrors,
  checkRawConfigs,
  cluster.checkOwnRules,
];

/** Checks what a schema cannot: that values are consistent with each other and the distribution. */
export function checkSpec(context: CheckContext): Problem[] {
  return CHECKS.flatMap((check) => [...check(context)]);
}
