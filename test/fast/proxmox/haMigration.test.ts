// @module-tag e2e
import { expect, it } from 'vitest';
import { migrateGuest } from '../../../src/proxmox/migrate';
import { simulated } from './simulated';

it("tells that high availability failed to migrate, even to a login that cannot see root's task", async () => {
  const { simulator, connect } = await simulated({});
  simulator.addGuest({ vmid: 900, name: 'tied', host: 'pve1', config: { usb0: 'host=1a86:55d4' } });
  simulator.state.haResources.set('vm:900', {});
  simulator.haManager.delayMs = 1000;
  const token = simulator.tokenWith({ path: '/vms', privileges: ['VM.Audit', 'VM.Migrate'] });
  const guest = { vmid: 900, host: 'pve1', type: 'qemu' };
  await expect(
    migrateGuest(connect({ kind: 'token', token }), guest, { target: 'pve2', online: true }),
  ).rejects.toThrow('The HA manager failed to migrate guest 900 from pve1 to pve2.');
});
