// A Kubernetes API without machines behind it, and a computer with the stand-in tools.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { KubernetesApi } from '../../src/kubernetes/api';
import { readGuestKubeconfig } from '../../src/kubernetes/kubeconfig/access';
import { directDialer } from '../../src/net/dialer';
import { createAuthority } from '../../src/simulator/certificates';
import { Cluster } from '../../src/simulator/guests/kubeApi/cluster';
import { adminKubeconfig, createApiServer } from '../../src/simulator/guests/kubeApi/server';
import { listen } from '../../src/simulator/http/listen';
import { releaseLog } from '../../src/simulator/tools/helm/upgrade';
import { writeStandIns } from '../../src/simulator/tools/standIns';
import { Toolbox } from '../../src/tools/toolbox';
import { scratchFolder } from './world';

const ADDRESS = '192.0.2.10';

/** The releases that the helm stand-in in `toolFolders` installed or upgraded, in order. */
export function installedReleases(toolFolders) {
  const file = join(toolFolders.split(delimiter)[0], releaseLog);
  const lines = existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : [];
  return lines.map((line) => JSON.parse(line));
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

async function listenForTest(server, scheme) {
  const listener = await listen(server, scheme, '127.0.0.1');
  onTestFinished(() => listener.close());
  return listener.url;
}

/** Serves `files` by path. An entry that is a function handles the request itself. */
export function startMirror(files) {
  const server = createServer((request, response) => {
    const file = files[request.url];
    if (typeof file === 'function') file(request, response);
    else response.writeHead(file === undefined ? 404 : 200).end(file);
  });
  return listenForTest(server, 'http');
}

/** The API's address is reachable only through `target.dialer`, as with a jump host. */
export async function startCluster({ env = {}, mirror = undefined } = {}) {
  const cluster = new Cluster('kubeadm', 'v1.36.4', await createAuthority('CN=kubernetes'));
  const condition = () => ({ status: 'True' });
  cluster.register({ name: 'cp', address: ADDRESS, labels: {}, taints: [], condition });
  const certificate = await cluster.authority.issueServer('CN=kube-apiserver', [ADDRESS]);
  const server = createApiServer(cluster, certificate);
  const { port } = new URL(await listenForTest(server, 'https'));
  const dialer = { dial: () => directDialer.dial('127.0.0.1', Number(port)), close() {} };

  const names = { cluster: 'test', user: 'test', context: 'test' };
  const kubeconfig = await adminKubeconfig(cluster, `https://${ADDRESS}:6443`, names);
  const access = readGuestKubeconfig(kubeconfig, 'the test');
  const api = new KubernetesApi(access, dialer);
  onTestFinished(() => api.close());

  const tools = join(scratchFolder(), "the user's tools");
  await writeStandIns(tools);
  const toolbox = new Toolbox({ home: tools, env: { ...env, SLIPWAY_TOOLS: tools }, mirror });
  const target = { api, access, dialer, toolbox };
  return { cluster, server, api, target, releases: () => installedReleases(tools) };
}
