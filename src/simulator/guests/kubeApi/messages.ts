export interface ApiRequest {
  method: string;
  url: string;
  /** Whether the request has a client certificate signed by the cluster's CA. */
  isAuthenticated?: boolean;
  accept?: string;
  contentType?: string;
  body?: string;
}

export interface ApiResponse {
  status: number;
  contentType: string;
  body: string;
}

const reasons = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'AlreadyExists',
  415: 'UnsupportedMediaType',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
};

export function json(content: object, status = 200): ApiResponse {
  return { status, contentType: 'application/json', body: JSON.stringify(content) };
}

export class ApiError extends Error {
  constructor(
    private readonly code: keyof typeof reasons,
    message: string,
    private readonly causes: string[] = [],
  ) {
    super(message);
  }

  toResponse(): ApiResponse {
    const { code, message } = this;
    const details = { causes: this.causes.map((cause) => ({ message: cause })) };
    const failure = { status: 'Failure', message, reason: reasons[code], code, details };
    return json({ kind: 'Status', apiVersion: 'v1', metadata: {}, ...failure }, code);
  }
}
