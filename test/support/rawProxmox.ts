// Calls the simulator over plain HTTPS, so that its tests do not depend on the product's client.
import { request } from 'node:https';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startSimulator } from '../../src/simulator/simulator';

export const debianImage =
  'https://cloud.debian.org/images/cloud/trixie/latest/debian-13-generic-amd64.qcow2';

/** A backend that only records its calls. Port 7 of any address is an echo server. */
function recordingBackend() {
  const calls = [];
  const record =
    (name) =>
    async (...args) =>
      void calls.push([name, ...args]);
  return {
    calls,
    agents: new Map(),
    start: record('start'),
    stop: record('stop'),
    destroy: record('destroy'),
    changeMedia: record('changeMedia'),
    close: record('close'),
    async agent(vmid) {
      return this.agents.get(vmid);
    },
    async dial(address, port) {
      calls.push(['dial', address, port]);
      if (port !== 7) throw new Error('connection refused');
      return new PassThrough();
    },
  };
}

export function multipart(parts) {
  const body = parts.map(([name, value, fileName]) => {
    const file = fileName
      ? `; filename="${fileName}"\r\nContent-Type: application/octet-stream`
      : '';
    return `--B0UND\r\nContent-Disposition: form-data; name="${name}"${file}\r\n\r\n${value}\r\n`;
  });
  return {
    body: `${body.join('')}--B0UND--\r\n`,
    headers: { 'Content-Type': 'multipart/form-data; boundary=B0UND' },
  };
}

function clientFor(simulator, credentials) {
  async function raw(method, path, { body, headers, agent = false } = {}) {
    const url = `${simulator.env.PROXMOX_VE_ENDPOINT}/api2/json${path}`;
    const length = body === undefined ? {} : { 'Content-Length': Buffer.byteLength(body) };
    const framing = headers?.['Transfer-Encoding'] ? {} : length;
    const options = { method, agent, ca: simulator.caCertificate };
    const response = await new Promise((resolve, reject) =>
      request(url, { ...options, headers: { ...credentials, ...framing, ...headers } }, resolve)
        .on('error', reject)
        .end(body),
    );
    const text = (await buffer(response)).toString();
    const { statusCode: status, statusMessage: reason } = response;
    return { status, reason, headers: response.headers, text, ...(text && JSON.parse(text)) };
  }

  function call(method, path, params = {}) {
    const form = new URLSearchParams(params).toString();
    if (method === 'POST' || method === 'PUT') return raw(method, path, { body: form });
    return raw(method, form ? `${path}?${form}` : path);
  }

  async function data(method, path, params) {
    const reply = await call(method, path, params);
    if (reply.status !== 200) throw new Error(`${reply.status} ${reply.reason} ${reply.text}`);
    return reply.data;
  }

  /** Resolves to the task's exit status. */
  async function finish(upid) {
    await simulator.state.tasks.find(upid).finished;
    return (await data('GET', `/nodes/${upid.split(':')[1]}/tasks/${upid}/status`)).exitstatus;
  }

  return {
    raw,
    call,
    data,
    finish,
    get: (path, params) => data('GET', path, params),
    task: async (method, path, params) => finish(await data(method, path, params)),
    upload: (storagePath, parts) => raw('POST', `${storagePath}/upload`, multipart(parts)),
  };
}

/** Starts a simulator without delays for the running test. */
export async function rawProxmox(options = {}) {
  const backend = recordingBackend();
  const simulator = await startSimulator({ timeScale: 0, backend, ...options });
  onTestFinished(() => simulator.close());
  const withHeaders = (headers) => clientFor(simulator, headers);
  const withToken = (token) => withHeaders({ Authorization: `PVEAPIToken=${token}` });
  return {
    simulator,
    backend,
    withHeaders,
    withToken,
    api: withToken(simulator.env.PROXMOX_VE_API_TOKEN),
    granted: (...grants) => withToken(simulator.tokenWith(...grants)),
  };
}
