import { afterEach, describe, expect, it, vi } from 'vitest';
import { ProxmoxClient } from '../../../src/proxmox/client';
import { isForbidden, LostReplyError } from '../../../src/proxmox/errors';
import { CancelledError, describeError } from '../../../src/support/errors';
import { MINUTE, sleep } from '../../../src/support/wait';
import { failureOf } from '../net/servers';
import { cannedProxmox, HANG_UP, refuse, SECRET, USER } from './cannedProxmox';

afterEach(() => vi.useRealTimers());

describe('requests', () => {
  it('are encoded as Proxmox reads them', async () => {
    const { client, calls } = await cannedProxmox(() => ({ data: null }));
    await client.post('/a', { on: true, text: 'a;b c+ü', list: ['x', 'y'], none: undefined });
    await client.delete('/a', { purge: true });
    await client.post('/a');
    expect(calls[0].body).toBe('on=1&text=a%3Bb+c%2B%C3%BC&list=x&list=y');
    expect(calls[0].headers.authorization).toBe(`PVEAPIToken=${USER}=${SECRET}`);
    expect(calls[1]).toMatchObject({ body: '', params: { purge: '1' } });
    expect(calls[2].headers['content-length']).toBe('0');
  });

  it('keep to three at a time, and can be cancelled while they queue', async () => {
    let [running, most] = [0, 0];
    const { client, calls } = await cannedProxmox(async () => {
      most = Math.max(most, ++running);
      await sleep(10);
      return { data: running-- };
    });
    const controller = new AbortController();
    const reads = Array.from({ length: 20 }, () => client.get('/a'));
    const last = client.post('/b', {}, controller.signal);
    controller.abort();
    await expect(last).rejects.toThrow(CancelledError);
    await Promise.all(reads);
    expect(most).toBeLessThanOrEqual(3);
    expect(calls).toHaveLength(20);
  });

  it('that write never use a connection that the server may be closing', async () => {
    const { client, calls } = await cannedProxmox(() => ({ data: null }));
    for (const method of ['get', 'post', 'put', 'delete']) await client[method]('/a');
    expect(new Set(calls.map(({ socket }) => socket)).size).toBe(4);
  });

  it.each([HANG_UP, refuse(595, 'No route to host'), refuse(596, 'Broken pipe')])(
    'that get no reply are repeated only if they read (%#)',
    async (loss) => {
      const { client, writes } = await cannedProxmox((_, count) =>
        count > 1 ? { data: 7 } : loss,
      );
      expect(await client.get('/nodes/pve2/a')).toBe(7);
      const error = await failureOf(client.post('/nodes/pve2/a'));
      expect(error).toBeInstanceOf(LostReplyError);
      expect(error.message).toMatch(/pve2 did not respond.*may still have taken effect/);
      expect(writes()).toHaveLength(1);
    },
  );

  it('end when the client is closed', async () => {
    const { client } = await cannedProxmox(() => new Promise(() => client.close()));
    await expect(client.get('/a')).rejects.toThrow(CancelledError);
    await expect(client.post('/a')).rejects.toThrow(CancelledError);
  });
});

describe('errors', () => {
  const failure = async (reply) =>
    failureOf((await cannedProxmox(() => reply)).client.get('/nodes/pve2/qemu'));

  it('name the host, the privilege and the fix', async () => {
    const error = await failure(refuse(403, 'Permission check failed (/vms/100, VM.A|VM.B)'));
    expect(isForbidden(error)).toBe(true);
    expect(error.message).toMatch(/host pve2 .* slipway@pve!test lacks VM.A or VM.B on \/vms\/100/);
    expect(error.hint).toMatch(/Datacenter > Permissions.*privilege separation/);
  });

  it('give the fields that were refused', async () => {
    const errors = { memory: 'too small\n' };
    const error = await failure(refuse(400, 'Parameter verification failed.', { errors }));
    expect(error.reason).toBe('Parameter verification failed. memory: too small');
  });

  it('never hold the secret', async () => {
    const error = await failure({ status: 401, reason: 'invalid token value!', body: '' });
    expect(error.message).toContain(`did not accept the credentials of ${USER}`);
    expect(describeError(error)).not.toContain(SECRET);
    const credentials = { kind: 'token', token: SECRET };
    expect(() => new ProxmoxClient({ endpoint: 'pve', credentials })).toThrow(
      /^The Proxmox API token is not in the form user@realm!id=secret.$/,
    );
  });

  it.each([200, 302, 404])('say when a %i page is not Proxmox', async (status) => {
    expect((await failure({ status, body: '<html>' })).message).toMatch(
      /not respond like a Proxmox VE API/,
    );
  });
});

describe('a password login', () => {
  async function withTickets(credentials = {}) {
    const valid = new Set();
    let issued = 0;
    const canned = await cannedProxmox(
      ({ path, params, headers, method }) => {
        if (path !== '/access/ticket') {
          const ticket = decodeURIComponent(headers.cookie.replace('PVEAuthCookie=', ''));
          const hasToken = method === 'GET' || headers.csrfpreventiontoken === `csrf ${ticket}`;
          return valid.has(ticket) && hasToken ? { data: 'done' } : refuse(401, 'invalid ticket');
        }
        if (params.password === 'right') return { data: { ticket: 'half', NeedTFA: 1 } };
        const hasCode = params.password === 'totp:123456' && params['tfa-challenge'] === 'half';
        if (!hasCode && !valid.has(params.password)) return refuse(401, 'authentication failure');
        const ticket = `PVE:me@pve:${++issued}::a+b/=`;
        valid.add(ticket);
        return { data: { ticket, username: 'me@pve', CSRFPreventionToken: `csrf ${ticket}` } };
      },
      { kind: 'password', username: 'me@pve', password: 'right', ...credentials },
    );
    return { ...canned, valid };
  }

  it('asks once for the code, renews without it, and logs in again after expiry', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const askTotp = vi.fn(async () => '123 456');
    const { client, valid } = await withTickets({ askTotp });
    expect(await Promise.all([client.get('/a'), client.post('/a')])).toEqual(['done', 'done']);
    vi.setSystemTime(Date.now() + 100 * MINUTE);
    await client.post('/a');
    expect([valid.size, askTotp.mock.calls.length]).toEqual([2, 1]);
    valid.clear();
    expect(await Promise.all([client.get('/a'), client.post('/a')])).toEqual(['done', 'done']);
    expect([valid.size, askTotp.mock.calls.length]).toEqual([1, 2]);
  });

  it('sends a wrong code only once', async () => {
    const { client, calls } = await withTickets({ askTotp: async () => '000000' });
    const errors = await Promise.all([client.get('/a'), client.get('/b')].map(failureOf));
    expect(errors.map(({ status }) => status)).toEqual([401, 401]);
    expect(calls.map(({ params }) => params.password)).toEqual(['right', 'totp:000000']);
  });

  it('explains a missing second factor or realm', async () => {
    await expect((await withTickets()).client.get('/a')).rejects.toThrow(/second factor/);
    await expect(withTickets({ username: 'root' })).rejects.toThrow(/has no realm/);
  });
});
