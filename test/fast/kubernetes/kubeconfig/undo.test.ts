import { describe, expect, test } from 'vitest';
import { mergeKubeconfig, switchContext } from '../../../../src/kubernetes/kubeconfig/merge';
import { reachApi } from '../../../../src/kubernetes/kubeconfig/reach';
import { proxyDialer } from '../../../../src/net/dialer';
import { closedPort, issue, serveHttps, serveProxy } from '../../net/servers';
import { accessTo, kubeconfigOf, temporaryHome } from './fixtures';

const work = `# mine\n${kubeconfigOf('work', 'work')}`.replaceAll('\n', '\r\n');

function start() {
  const home = temporaryHome();
  home.write(work);
  const merge = (name, more = {}) =>
    mergeKubeconfig({ name, access: accessTo(name), env: home.env, ...more });
  return { home, merge };
}

describe('undoing a merge', () => {
  test('gives the untouched file back exactly', async () => {
    const { home, merge } = start();
    expect(await (await merge('lab', { switchContext: true })).undo()).toEqual({ kept: [] });
    expect(home.text()).toBe(work);
  });

  test('gives it back exactly after a switch to its context, too', async () => {
    const { home, merge } = start();
    const sparse = 'current-context: work\ncontexts:\n  - { name: work, context: { user: me } }\n';
    home.write(sparse);
    const { undo } = await merge('lab');
    await switchContext('lab', home.env);
    expect(await undo()).toEqual({ kept: [] });
    expect(home.text()).toBe(sparse);
  });

  test('keeps what was added since, and takes back a switch to its context', async () => {
    const { home, merge } = start();
    const { undo } = await merge('lab');
    await merge('later');
    await switchContext('lab', home.env);
    expect(home.read()['current-context']).toBe('lab');
    expect(await undo()).toEqual({ kept: [] });
    for (const list of ['clusters', 'users', 'contexts']) {
      expect(home.names(list)).toEqual(['work', 'later']);
    }
    expect(home.read()['current-context']).toBe('work');
  });

  test('keeps a switch to another context', async () => {
    const { home, merge } = start();
    const { undo } = await merge('lab', { switchContext: true });
    await merge('later', { switchContext: true });
    await undo();
    expect(home.read()['current-context']).toBe('later');
  });

  test('keeps a context that was edited since, with its cluster and user', async () => {
    const { home, merge } = start();
    const { undo } = await merge('lab');
    const edited = home.text().replace(/( +)user: lab/, '$1namespace: mine\r\n$&');
    home.write(edited);
    expect((await undo()).kept).toEqual(['context "lab"', 'user "lab"', 'cluster "lab"']);
    expect(home.text()).toBe(edited);
  });

  test('of a refresh restores its keys, and leaves those that were set since', async () => {
    const { home, merge } = start();
    const { undo } = await merge('work', { server: '192.0.2.99' });
    home.write(home.text().replace(/( +)server:/, '$1proxy-url: http://mine\r\n$&'));
    expect(await undo()).toEqual({ kept: [] });
    expect(home.entry('cluster', 'work')).toEqual({
      'certificate-authority-data': expect.any(String),
      'proxy-url': 'http://mine',
      server: 'https://127.0.0.1:6443',
    });
  });
});

test('a context that does not exist is not switched to', async () => {
  const { home } = start();
  await expect(switchContext('lab', home.env)).rejects.toThrow('no context "lab"');
  expect(home.text()).toBe(work);
});

describe('choosing the server', () => {
  /** The proxy takes every name to the one server. */
  async function reach(names, hosts, { isStranger = false, status = 200 } = {}) {
    const authority = await issue('ca');
    const issuer = isStranger ? await issue('ca') : authority;
    const server = await serveHttps(await issue('api', { issuer, names }), (_, reply) =>
      reply.writeHead(status).end(),
    );
    const access = {
      server: 'https://127.0.0.1:6443',
      certificateAuthority: authority.cert,
      token: 't',
    };
    const dead = await closedPort();
    const servers = hosts.map((host) => `https://${host}:${host === 'down' ? dead : server.port}`);
    const reached = await reachApi(access, servers, proxyDialer((await serveProxy()).url));
    const { hostname } = new URL(reached.access.server);
    const { problem } = reached;
    return { choice: [hostname, reached.access.tlsServerName], problem, received: server.received };
  }

  test.each([
    [
      ['kubernetes', '192.0.2.2'],
      ['down', '192.0.2.1', '192.0.2.2'],
      ['192.0.2.2', undefined],
    ],
    [
      ['localhost', 'kubernetes'],
      ['down', '192.0.2.1', '192.0.2.2'],
      ['192.0.2.1', 'kubernetes'],
    ],
    [['*.x.test', 'own.test'], ['api'], ['api', 'own.test']],
  ])('for a certificate of %j among %j gives %j', async (names, hosts, choice) => {
    expect(await reach(names, hosts)).toMatchObject({ choice, problem: undefined });
  });

  test("sends nothing to another cluster's server, and reports a refused login", async () => {
    const stranger = await reach(['api'], ['api'], { isStranger: true });
    expect(stranger.problem).toContain('does not belong to this cluster');
    expect(stranger.received).toEqual([]);
    expect((await reach(['api'], ['api'], { status: 401 })).problem).toContain(
      'refused GET /readyz',
    );
  });
});
