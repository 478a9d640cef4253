/** A Proxmox error with an HTTP status. Any other error from a route or a task is a plain 500. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors?: Record<string, string>,
  ) {
    super(message);
  }
}

export function badParameters(errors: Record<string, string>): ApiError {
  return new ApiError(400, 'Parameter verification failed.', errors);
}

export function forbidden(detail?: string): ApiError {
  return new ApiError(403, `Permission check failed${detail ? ` (${detail})` : ''}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A task's log prefixes an `ApiError` with the HTTP status that its reply would have had. */
export function taskMessageOf(error: unknown): string {
  return error instanceof ApiError ? `${error.status} ${error.message}` : messageOf(error);
}
