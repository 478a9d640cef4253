import { expect, test, vi } from 'vitest';
import { getVersion } from '../../../src/proxmox/cluster';
import { simulated } from './simulated';

const KEY = '0a1b-2c3d-4e5f-6a7b';

test('a user with only a security key is pointed to a token, and asked for no code', async () => {
  const { simulator, connect } = await simulated({});
  const askTotp = vi.fn(async () => '123456');
  const user = simulator.addUser('ada@pve', { webauthn: true });
  await expect(getVersion(connect({ kind: 'password', ...user, askTotp }))).rejects.toMatchObject({
    message: expect.stringContaining('a security key'),
    hint: expect.stringContaining('API token'),
  });
  expect(askTotp).not.toHaveBeenCalled();
});

test('a recovery key stands in for a code, once', async () => {
  const { simulator, connect } = await simulated({});
  const user = simulator.addUser('ada@pve', { totp: true, webauthn: true, recoveryKeys: [KEY] });
  const askTotp = async () => ` ${KEY.toUpperCase()} `;
  const logIn = () => getVersion(connect({ kind: 'password', ...user, askTotp }));
  expect((await logIn()).major).toBe(9);
  await expect(logIn()).rejects.toMatchObject({ status: 401 });
});
