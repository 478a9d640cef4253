// Gives a simulator, with scripted or real guests, the faults that a busy Proxmox has.
import { expect, onTestFinished } from 'vitest';
import { ProxmoxClient } from '../../src/proxmox/client';
import { listResources } from '../../src/proxmox/cluster';
import { updateConfig } from '../../src/proxmox/guests';
import { privilegesFor } from '../../src/proxmox/privileges';

/** Returns a token with the documented role. The tag rules restrict it, unlike the demo's token. */
export function restrictTags(proxmox, allowList) {
  Object.assign(proxmox.state.tagAccess, { userAllow: 'list', allowList });
  return proxmox.tokenWith({ privileges: privilegesFor({ major: 9 }) });
}

/**
 * Adds restricted tags, a stale resource list, failures in a tenth of all writes, a stolen VMID and
 * an unused storage that is down. Use `token` for the run, then call `expectAllStruck`.
 */
export function addTroubles(proxmox, { cluster, seed }) {
  const { state, requests } = proxmox;
  const token = restrictTags(proxmox, ['slipway', `slipway-${cluster}`]);
  const nas = { id: 'old-nas', type: 'nfs', content: ['iso', 'import'], capacityBytes: 2 ** 40 };
  state.addStorage(nas);
  state.storage(nas.id).unreachableFrom.push(...state.hosts.keys());
  proxmox.refreshResourceList();
  proxmox.freezeResourceList();
  const theft = proxmox.takeNextVmid();
  const failures = proxmox.failWrites({ fraction: 0.1, seed });

  async function expectAllStruck() {
    failures.remove();
    expect(failures.hits, 'writes that failed').toBeGreaterThan(0);
    const guests = [...state.guests.values()];
    const rivals = guests.filter(({ config }) => config.name?.startsWith('rival-'));
    expect([theft.hits, rivals.length], 'VMIDs that were stolen').toEqual([1, 1]);
    const nasReads = requests.filter(({ path }) => path.endsWith(`/${nas.id}/content`));
    expect(new Set(nasReads.map(({ status }) => status)), nas.id).toEqual(new Set([500]));

    const { PROXMOX_VE_ENDPOINT: endpoint, PROXMOX_VE_FINGERPRINT: fingerprint } = proxmox.env;
    const credentials = { kind: 'token', token };
    const client = new ProxmoxClient({ endpoint, fingerprint, credentials });
    onTestFinished(() => client.close());
    const listed = (await listResources(client)).guests;
    const ours = listed.filter(({ tags }) => tags.includes(`slipway-${cluster}`));
    expect(new Set(ours.map(({ status }) => status)), 'the list').toEqual(new Set(['unknown']));
    await expect(updateConfig(client, ours[0], { tags: 'other' })).rejects.toThrow('modifying tag');
  }
  return { token, expectAllStruck };
}
