import { ServerResponse, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { Caller } from '../access/caller';
import { largestFrameBytes } from '../consoles/consoles';
import { ApiError } from '../model/apiError';
import { percentDecode } from '../model/values';
import type { Services } from '../routes/route';
import { TransportError, type ApiRequest, type Dispatcher } from './dispatch';
import { Faults } from './faults';
import { readUpload } from './multipart';
import { decodeForm, decodeJson, type RawParameters } from './parameters';
import { bareErrorReply, errorReply, send, successReply, type Reply } from './reply';

export interface LoggedRequest {
  method: string;
  /** After `/api2/json`, decoded, without the query. */
  path: string;
  /** From the query and the body, as they were sent. */
  params: RawParameters;
  /** The host that received the request. */
  apiHost: string;
  /** The user or the full token ID, once authenticated. */
  caller?: string;
  /** Absent while the request is open; 0 when its reply was dropped. */
  status?: number;
}

const apiBase = '/api2/json';
const bodyLimitBytes = 512 * 1024;
const uploadPath = /^\/nodes\/[^/]+\/storage\/[^/]+\/upload$/;
const transportReasons: Record<number, string> = {
  595: 'Connection refused',
  596: 'Connection timed out',
};

function decodeBody(method: string, body: Buffer, contentType: string): RawParameters {
  if (body.length === 0) return {};
  if (method !== 'POST' && method !== 'PUT') {
    throw new ApiError(501, `Unexpected content for method '${method}'`);
  }
  if (body.length > bodyLimitBytes) throw new ApiError(501, 'for data too large');
  const mediaType = contentType.split(';')[0]?.trim();
  if (mediaType === 'application/json') return decodeJson(body.toString());
  if (!mediaType || mediaType === 'application/x-www-form-urlencoded') {
    return decodeForm(body.toString());
  }
  throw new ApiError(506, `upload 'Content-Type '${contentType}' not implemented`);
}

function lastResponseOn(socket: Socket, incoming: IncomingMessage): ServerResponse {
  const response = new ServerResponse(incoming);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  return response.on('finish', () => socket.destroySoon());
}

/** Simulates pveproxy: HTTP-level checks, authentication and the format of replies. */
export class ApiServer {
  readonly requests: LoggedRequest[] = [];
  readonly faults = new Faults();
  private readonly webSockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: largestFrameBytes,
    maxFragments: 1,
  });

  constructor(
    private readonly services: Services,
    private readonly dispatcher: Dispatcher,
  ) {}

  async serve(apiHost: string, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { reply } = await this.replyTo(apiHost, incoming);
    if (reply) send(response, reply);
    else incoming.socket.destroy();
  }

  /** A WebSocket request first runs as a normal API call, which returns the port to connect to. */
  async upgrade(apiHost: string, incoming: IncomingMessage, head: Buffer): Promise<void> {
    const { socket } = incoming;
    socket.on('error', () => socket.destroy());
    const { reply, entry } = await this.replyTo(apiHost, incoming);
    if (reply && (reply.status !== 200 || !entry.path.endsWith('websocket'))) {
      return send(lastResponseOn(socket, incoming), reply);
    }
    const accept = reply && this.services.consoles.connect(apiHost, Number(entry.params.port));
    entry.status = accept ? 101 : 0;
    if (!accept) return void socket.destroy();
    this.webSockets.handleUpgrade(incoming, socket, head, (webSocket) =>
      accept(webSocket.on('error', () => webSocket.terminate())),
    );
  }

  private async replyTo(
    apiHost: string,
    incoming: IncomingMessage,
  ): Promise<{ reply?: Reply; entry: LoggedRequest }> {
    const [, target = '', query = ''] = /^([^?]*)\??(.*)$/.exec(incoming.url ?? '') ?? [];
    const path = percentDecode(target).replace(apiBase, '');
    const entry: LoggedRequest = {
      method: incoming.method ?? '',
      path,
      params: decodeForm(query),
      apiHost,
    };
    this.requests.push(entry);

    const reply = await this.read(incoming, entry).then(
      (request) => this.answer(request),
      bareErrorReply,
    );
    if (reply?.status === 401) await this.services.clock.wait('refusedLogin');
    entry.status = reply?.status ?? 0;
    return { reply, entry };
  }

  private async read(incoming: IncomingMessage, entry: LoggedRequest): Promise<ApiRequest> {
    const { method, path, apiHost } = entry;
    const { headers } = incoming;
    const body = await buffer(incoming);
    if (headers['transfer-encoding']) {
      throw new ApiError(501, 'chunked transfer encoding not supported');
    }
    if (!incoming.url?.startsWith(`${apiBase}/`)) throw new ApiError(501, 'no such uri');

    // Both paths must match exactly, so a path with a trailing slash gets no special handling.
    const isUpload = method === 'POST' && uploadPath.test(path);
    if (path !== '/access/ticket') {
      entry.caller = this.services.logins.authenticate(headers, method !== 'GET' && !isUpload);
    }

    const contentType = headers['content-type'] ?? '';
    const upload = isUpload ? readUpload(body, contentType) : undefined;
    entry.params = {
      ...(upload?.fields ?? decodeBody(method, body, contentType)),
      ...entry.params,
    };
    const caller = new Caller(entry.caller ?? '', this.services.accounts);
    return { method, path, caller, apiHost, params: entry.params, file: upload?.file };
  }

  /** Resolves to undefined when the reply is to be dropped. */
  private async answer(request: ApiRequest): Promise<Reply | undefined> {
    const fault = this.faults.take(request.method, request.path);
    if (fault?.kind !== 'status') {
      const reply = await this.act({ ...request, fault });
      return fault?.kind === 'drop-reply' ? undefined : reply;
    }
    if (fault.when === 'after') await this.act(request);
    const { status, message } = fault;
    return { status, reason: message ?? transportReasons[status] ?? 'Internal Server Error' };
  }

  private async act(request: ApiRequest): Promise<Reply> {
    try {
      return successReply(await this.dispatcher.dispatch(request));
    } catch (error) {
      return error instanceof TransportError ? bareErrorReply(error) : errorReply(error);
    }
  }
}
