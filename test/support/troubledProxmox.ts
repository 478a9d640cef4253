// Gives a simulator, with scripted or real guests, the faults that a busy Proxmox has.
import { expect } from 'vitest';
import { privilegesFor } from '../../src/proxmox/privileges';

/** Returns a token with the documented role, which unlike the demo's is bound by the tag rules. */
export function restrictTags(proxmox, allowList) {
  Object.assign(proxmox.state.tagAccess, { userAllow: 'list', allowList });
  return proxmox.tokenWith({ privileges: privilegesFor({ major: 9 }) });
}

/**
 * Restricted tags, a list of resources that lags, a tenth of all writes failing, a stolen VMID and
 * an unused storage that is down. Use `token` for the run, and call `expectAllStruck` after it.
 */
export function addTroubles(proxmox, { cluster, seed }) {
  const token = restrictTags(proxmox, ['slipway', `slipway-${cluster}`]);
  proxmox.freezeResourceList();
  const faults = {
    'a stolen VMID': proxmox.takeNextVmid(),
    'a storage that is down': proxmox.addFault({
      method: 'GET',
      path: /\/storage\/STORAGE\/content$/,
      times: Infinity,
      effect: { kind: 'status', status: 500, when: 'before', message: 'mount error' },
    }),
    'transient errors': proxmox.failWrites({ fraction: 0.1, seed }),
  };
  function expectAllStruck() {
    expect(Object.keys(faults).filter((name) => faults[name].hits === 0)).toEqual([]);
  }
  return { token, expectAllStruck };
}
