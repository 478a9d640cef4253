export interface Throttle {
  request(): void;
  dispose(): void;
}

/**
 * Serves all the requests that come within the delay with one call, at its end. Two calls are at
 * least `gapMs` apart.
 */
export function throttle(delayMs: number, action: () => void, gapMs = delayMs): Throttle {
  let timer: NodeJS.Timeout | undefined;
  let lastCall = -Infinity;
  const call = (): void => {
    timer = undefined;
    lastCall = performance.now();
    action();
  };
  return {
    request() {
      timer ??= setTimeout(call, Math.max(delayMs, lastCall + gapMs - performance.now()));
    },
    dispose: () => clearTimeout(timer),
  };
}
