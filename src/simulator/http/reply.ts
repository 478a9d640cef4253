import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { ApiError, messageOf } from '../model/apiError';
import { Task } from '../model/tasks';
import { Page } from '../routes/route';

export interface Reply {
  status: number;
  reason: string;
  /** Absent when the request never reached the API itself. */
  json?: object;
}

const requestsPerConnection = 100;
const requestsServed = new WeakMap<Socket, number>();

export function successReply(result: unknown): Reply {
  const data = result instanceof Task ? result.upid : (result ?? null);
  const json = result instanceof Page ? { data: result.rows, total: result.total } : { data };
  return { status: 200, reason: 'OK', json };
}

export function bareErrorReply(error: unknown): Reply {
  return { status: error instanceof ApiError ? error.status : 500, reason: messageOf(error) };
}

export function errorReply(error: unknown): Reply {
  const errors = error instanceof ApiError ? error.errors : undefined;
  const json = { data: null, message: `${messageOf(error)}\n`, errors };
  return { ...bareErrorReply(error), json };
}

/** The status line carries only the first line of an error, as raw UTF-8. */
function statusLineOf(reason: string): string {
  const [firstLine = ''] = reason.split('\n');
  return Buffer.from(firstLine.replace(/\p{Cc}/gu, ' ')).toString('latin1');
}

export function send(response: ServerResponse, { status, reason, json }: Reply): void {
  const { socket } = response.req;
  const served = (requestsServed.get(socket) ?? 0) + 1;
  requestsServed.set(socket, served);
  const keepsAlive = response.shouldKeepAlive && status < 400 && served < requestsPerConnection;
  const body = Buffer.from(json ? JSON.stringify(json) : '');
  response.writeHead(status, statusLineOf(reason), {
    Server: 'pve-api-daemon/3.0',
    'Cache-Control': 'max-age=0',
    // Setting this header also stops Node from advertising the idle timeout. pveproxy omits it.
    Connection: keepsAlive ? 'Keep-Alive' : 'close',
    'Content-Length': body.length,
    ...(json && { 'Content-Type': 'application/json;charset=UTF-8' }),
  });
  response.end(body);
}
