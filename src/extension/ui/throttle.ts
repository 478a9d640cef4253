export interface Throttle {
  request(): void;
  dispose(): void;
}

/** Serves all the requests that come within the delay with one call, at its end. */
export function throttle(delayMs: number, action: () => void): Throttle {
  let timer: NodeJS.Timeout | undefined;
  return {
    request() {
      timer ??= setTimeout(() => {
        timer = undefined;
        action();
      }, delayMs);
    },
    dispose: () => clearTimeout(timer),
  };
}
