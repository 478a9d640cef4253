export interface Throttle {
  request(): void;
  dispose(): void;
}

/**
 * Combines all requests within the delay into one call at the end of the delay. Calls are at least
 * `gapMs` apart.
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
